from urllib.parse import quote

from tests.annotator.firefox import ENTER, ESCAPE, firefox
from tests.annotator.pictures import labels_of, wait_until_ranked
from tests.support import eventually

HEADINGS = {
    "#library": "Library",
    "#classes": "Classes",
    "#progress": "Progress",
    "#releases": "Releases",
    "#fleet": "Fleet",
    "#transfer": "Import and export",
}


def test_firefox_reviews_a_batch_and_shows_every_view(up, client, store_noise, tmp_path):
    wait_until_ranked(client, ids := store_noise(3))
    a, b, _ = ids
    with firefox(tmp_path / "profile") as tab:
        tab.goto(f"{up.url}/?token={up.server.token}&task={quote(client.task)}")
        tab.click(f'.tile[data-id="{a}"]')
        tab.type(f"/4x4{ENTER}")
        tab.click(f'.tile[data-id="{b}"]')
        tab.type(" +!")
        assert tab.wait_for(".inspector h2") == "unusable"
        assert "scale(2)" in tab.evaluate("document.querySelector('.zoom img').style.transform")
        tab.type(ESCAPE)
        tab.reload()
        assert tab.wait_for('.main-action [aria-disabled="false"]') == "Confirm 2Enter"
        tab.type(ENTER)
        eventually(lambda: labels_of(client) == {a: "4x4", b: "unusable"})
        for link, heading in HEADINGS.items():
            tab.click(f'nav a[href="{link}"]')
            assert tab.wait_for(f".view.{link[1:]} h1") == heading
        assert tab.errors == []
