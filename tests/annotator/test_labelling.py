from datetime import UTC, datetime

import pytest

from huntaway.errors import InvalidInput, NotFound
from tests.annotator.pictures import labels_of, teach, wait_until_ranked
from tests.support import eventually


def test_a_correction_is_a_label_that_differs_from_its_pre_label(up, client):
    teach(up, client, pool=6)
    before = client.status().corrections
    batch = client.get_batch(size=6)
    labels = {tile.sample_id: tile.pre_label for tile in batch.tiles}
    answer = client.submit(labels | {batch.tiles[0].sample_id: "spring"}, batch)
    assert (answer.stored, answer.corrections) == (len(batch.tiles), 1)
    assert client.status().corrections == before + 1


def test_a_tool_submits_for_the_holder_and_need_not_send_pre_labels(up, client, http):
    teach(up, client, pool=3)
    batch = http.post("GetBatch", json={"task": client.task, "person": "bo"}).json()["batch"]
    labels = [{"sample_id": tile["sample_id"], "class_id": tile["pre_label"]} for tile in batch["tiles"]]
    answer = http.post("SubmitLabels", json={"task": client.task, "batch_id": batch["id"], "labels": labels})
    assert (answer.json()["stored"], answer.json()["corrections"]) == (len(labels), 0)
    assert len(list(client.samples(person="bo"))) == len(labels) > 0


def test_a_repeated_submit_counts_once_even_after_it_was_undone(client, store_noise):
    labels = dict.fromkeys(store_noise(2), "cat")
    first = client.submit(labels, submission_id="one")
    assert client.submit(labels, submission_id="one") == first
    assert client.submit(labels).stored == 0
    assert client.status().corrections == 2
    assert client.retract(submission_id="one") == 2
    client.submit(labels, submission_id="one")
    assert (client.status().labels, client.status().corrections) == (0, 0)


def test_a_submission_id_cannot_be_used_again_for_another_label(client, store_noise):
    (sample,) = store_noise(1)
    client.submit({sample: "cat"}, submission_id="one")
    (refusal,) = client.submit({sample: "dog"}, submission_id="one", overwrite=True).refusals
    assert "submission_id" in refusal.problem
    assert labels_of(client) == {sample: "cat"}


def test_a_late_submit_keeps_the_newer_label_and_says_so(client, store_noise):
    contested, free = store_noise(2)
    client.submit({contested: "cat"}, person="bo")
    answer = client.submit({contested: "dog", free: "fox"})
    assert [(each.sample_id, each.problem) for each in answer.refusals] == [
        (contested, "bo has labelled it 'cat', which was kept.")
    ]
    assert labels_of(client) == {contested: "cat", free: "fox"}
    assert "dog" not in [each.name for each in client.classes()]


def test_a_label_is_replaced_only_by_someone_who_has_seen_it(client, store_noise, http):
    (sample,) = store_noise(1)
    client.submit({sample: "cat"})
    seen = client.get_samples([sample])[0].label.position

    def replace(name):
        label = {"sample_id": sample, "class_name": name, "replaces": seen}
        return http.post("SubmitLabels", json={"task": client.task, "person": "bo", "labels": [label]}).json()

    assert replace("dog")["stored"] == 1
    assert len(replace("fox")["refusals"]) == 1
    assert labels_of(client) == {sample: "dog"}


def test_two_people_never_hold_the_same_sample(client, new_client, store_noise):
    wait_until_ranked(client, ids := store_noise(8))
    batches = [each.get_batch(size=4) for each in (client, new_client(client.task, "bo"))]
    assert sorted(tile.sample_id for batch in batches for tile in batch.tiles) == ids


def test_an_abandoned_batch_returns_to_the_pool_and_a_renewed_one_does_not(client, store_noise):
    wait_until_ranked(client, store_noise(4))
    kept, abandoned = client.get_batch(size=2, lease_seconds=300), client.get_batch(size=2, lease_seconds=1)
    expiry = kept.expires.seconds
    client.renew(kept, lease_seconds=3_000)
    assert kept.expires.seconds > expiry + 2_000
    again = eventually(lambda: client.get_batch(size=4).tiles)
    assert {tile.sample_id for tile in again} == {tile.sample_id for tile in abandoned.tiles}
    with pytest.raises(NotFound):
        client.renew(abandoned)


def test_a_skipped_sample_comes_last(client, store_noise):
    wait_until_ranked(client, store_noise(3))
    batch = client.get_batch(size=1)
    skipped = batch.tiles[0].sample_id
    client.submit({}, batch, skipped=[skipped])
    assert skipped not in [tile.sample_id for tile in client.get_batch(size=2).tiles]


def test_retracting_a_person_brings_back_the_labels_that_they_replaced(client, store_noise):
    shared, own = store_noise(2)
    client.submit({shared: "cat"})
    client.submit({shared: "dog", own: "dog"}, person="bo", overwrite=True)
    assert client.retract(person="bo", dry_run=True) == 2
    assert labels_of(client) == {shared: "dog", own: "dog"}
    assert client.retract(person="bo") == 2
    assert labels_of(client) == {shared: "cat"}
    assert client.get_samples([shared])[0].label.person == "ann"


@pytest.mark.parametrize("order", [("ann", "bo"), ("bo", "ann")])
def test_a_retracted_label_never_comes_back(client, store_noise, order):
    (sample,) = store_noise(1)
    client.submit({sample: "cat"})
    client.submit({sample: "dog"}, person="bo", overwrite=True)
    for person in order:
        client.retract(person=person)
    assert labels_of(client) == {}


def test_a_period_can_be_retracted(client, store_noise):
    ids = store_noise(3)
    moments = []
    for sample in ids:
        moments.append(datetime.now(UTC))
        client.submit({sample: "cat"})
    assert client.retract(since=moments[1], until=moments[2]) == 1
    assert sorted(labels_of(client)) == [ids[0], ids[2]]


def test_retracting_everything_takes_a_condition(client):
    with pytest.raises(InvalidInput, match="Name a submission, a person or a period"):
        client.retract()


def test_near_duplicates_share_a_label_that_costs_one_correction(client, store_noise):
    leader, early = store_noise(2, sighting_id="one car")
    submission = client.submit({leader: "car"})
    (late,) = store_noise(1, sighting_id="one car")
    status = client.status()
    assert (status.samples, status.labels, status.corrections) == (3, 3, 1)
    (listed,) = client.samples()
    assert sorted(listed.near_duplicate_ids) == [early, late]
    assert [sample.label.inherited for sample in client.get_samples([leader, early, late])] == [
        False,
        True,
        True,
    ]
    client.retract(submission_id=submission.submission_id)
    assert client.status().labels == 0


def test_a_near_duplicate_that_was_told_apart_keeps_its_own_label(client, store_noise):
    leader, other = store_noise(2, sighting_id="two cars")
    client.submit({leader: "car"})
    client.submit({other: "van"})
    client.submit({leader: "bus"}, overwrite=True)
    assert labels_of(client) == {leader: "bus", other: "van"}


def test_samples_and_classes_of_another_task_are_out_of_reach(client, new_client, store_noise):
    (sample,) = store_noise(1)
    other = new_client()
    assert len(other.submit({sample: "cat"}).refusals) == 1
    assert other.delete_samples([sample]) == 0
    with pytest.raises(NotFound):
        other.image(sample)
    with pytest.raises(NotFound, match="has no class"):
        client.submit({sample: other.create_class("dog")})
