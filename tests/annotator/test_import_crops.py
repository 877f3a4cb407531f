from huntaway import images
from tests.annotator.pictures import labels_of
from tests.edge.test_stills import VISITS, trap
from tests.support import huntaway


def test_an_import_stores_each_subject_with_its_stills_path_and_label(up, client, tmp_path):
    trap(tmp_path / "fox")
    command = "--home", up.home.path, "import", tmp_path, "--task", client.task, "--class-folders", "--crop"
    assert "8 new" in huntaway(*command).stdout
    assert "0 new, 8 there already" in huntaway(*command).stdout
    labels = labels_of(client)
    for sample in client.samples():
        pixels = images.decode(client.image(sample.id))
        red = (pixels[..., 0] > 2 * pixels[..., 1].astype(int)).mean()
        assert red == 0 if VISITS[int(sample.origin.path[-5])] is None else red > 0.1
        assert labels[sample.id] == "fox"
