import base64
from datetime import UTC, datetime

import pytest

from huntaway.errors import NotFound
from huntaway.store.files.blobs import digest_of
from tests.annotator.pictures import labels_of, noise, teach, upload
from tests.support import eventually


def test_filters_by_class_source_time_and_person(client, store_noise):
    old = store_noise(2, source="gate", time=datetime(2020, 1, 1, tzinfo=UTC))
    new = store_noise(2, source="yard", time=datetime(2024, 1, 1, tzinfo=UTC))
    client.submit({old[0]: "cat"})
    client.submit({old[1]: "dog", new[0]: "cat"}, person="bo")

    def found(**filters):
        return sorted(sample.id for sample in client.samples(**filters))

    assert found(label="cat") == [old[0], new[0]]
    assert found(source="yard") == found(since=datetime(2022, 1, 1, tzinfo=UTC)) == new
    assert found(until=datetime(2022, 1, 1, tzinfo=UTC)) == old
    assert found(person="bo", label="cat") == [new[0]]
    assert found(labelled=False) == [new[1]]


def test_pages_hold_every_sample_once_newest_first(client, store_noise, http):
    ids = store_noise(5)
    pages = [http.get("ListSamples", params={"task": client.task, "page_size": 2}).json()]
    while page := pages[-1]["next_page"]:
        pages.append(
            http.get("ListSamples", params={"task": client.task, "page_size": 2, "page": page}).json()
        )
    assert [sample["id"] for page in pages for sample in page["samples"]] == ids[::-1]
    assert (len(pages), pages[0]["total"]) == (3, 5)


def test_deleting_removes_the_image_and_its_near_duplicates(up, client):
    files = {"a.jpg": noise(9_001), "b.jpg": noise(9_002)}
    leader, _ = upload(up, client.task, files, sighting_id="one")
    client.submit({leader: "cat"})

    def stored():
        return [path for data in files.values() for path in up.home.blobs.rglob(digest_of(data))]

    assert len(stored()) == 2
    assert client.delete_samples([leader]) == 2
    assert (client.status().samples, client.status().labels) == (0, 0)
    eventually(lambda: not stored())
    with pytest.raises(NotFound):
        client.image(leader)
    assert client.retract(person="ann") == 0


def test_second_look_finds_a_wrong_label_until_a_person_stands_by_it(up, client, http):
    ids = teach(up, client, labelled=36)
    bolt = next(sample for sample in ids if labels_of(client)[sample] == "bolt")
    client.submit({bolt: "gear"}, overwrite=True)
    (doubt,) = eventually(lambda: [sample for sample in client.doubts() if sample.id == bolt])
    assert doubt.probabilities[0].class_id == client.class_id("bolt")
    label = {"sample_id": bolt, "class_name": "gear", "replaces": doubt.label.position}
    answer = http.post("SubmitLabels", json={"task": client.task, "person": "bo", "labels": [label]}).json()
    assert (answer["stored"], answer["corrections"]) == (1, 0)
    assert bolt not in [sample.id for sample in client.doubts()]


def test_pictures_come_in_the_order_asked_and_a_missing_one_is_empty(client, store_noise, http):
    a, b = store_noise(2)
    answer = http.get("GetImages", params={"task": client.task, "sample_ids": [b, 0, a]}).json()
    assert list(map(base64.b64decode, answer["images"])) == [noise(1), b"", noise(0)]


def test_there_are_no_doubts_without_a_model(client):
    assert not client.doubts()
