from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from huntaway.store.files.blobs import FolderBlobs, digest_of
from huntaway.v1 import common_pb2, selector_pb2
from huntaway.v1 import ingest_pb2 as pb
from tests.support import eventually


def code_of(call, *arguments):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments)
    return caught.value.code()


def test_a_sample_is_stored_once_however_it_is_repeated(desk):
    sample = desk.sample()
    with ThreadPoolExecutor(4) as senders:
        receipts = [
            each for sent in senders.map(lambda _: desk.send(sample, sample), range(4)) for each in sent
        ]
    assert sorted(each.outcome for each in receipts) == [pb.OUTCOME_STORED] + [pb.OUTCOME_REPEATED] * 7
    assert len({each.sample_id for each in receipts}) == desk.client.status().samples == 1


def test_a_bad_sample_is_refused_alone_and_told_why(desk):
    cut, keyless, timeless, good = (desk.sample() for _ in range(4))
    cut.image, keyless.key, timeless.origin.time.seconds = cut.image[:700], "", 2**40
    *refused, stored = desk.send(cut, keyless, timeless, desk.sample(audit_probability=2), good)
    assert [each.outcome for each in refused] == [pb.OUTCOME_REFUSED] * 4
    for receipt, cause in zip(refused, ["cut short", "key", "time", "probability"], strict=True):
        assert cause in receipt.problem
    assert stored.outcome == pb.OUTCOME_STORED


def test_mistakes_in_a_call_have_their_status_codes(desk):
    lost = desk.sample()
    lost.task = "no such task"
    assert code_of(desk.send, lost) == grpc.StatusCode.NOT_FOUND
    assert code_of(desk.send, *[desk.sample()] * 257) == grpc.StatusCode.INVALID_ARGUMENT
    assert desk.client.status().samples == 0


def test_an_erased_sample_is_gone_and_a_retry_cannot_bring_it_back(desk):
    sample, blobs = desk.sample(), FolderBlobs(desk.up.home.blobs)
    (receipt,) = desk.send(sample)
    assert blobs.has(digest_of(sample.image))
    desk.selector.EraseSamples(
        selector_pb2.EraseSamplesRequest(task=desk.task, sample_ids=[receipt.sample_id])
    )
    assert desk.send(sample)[0].outcome == pb.OUTCOME_DELETED
    eventually(lambda: not blobs.has(digest_of(sample.image)))
    assert desk.client.status().samples == 0


def test_erasing_a_leader_keeps_its_twin_whole_and_on_offer(desk):
    sample, twin = desk.sample(), desk.sample()
    twin.image = sample.image
    first, second = (receipt.sample_id for receipt in desk.send(sample, twin))
    assert desk.ready([first])[first].near_duplicate_ids == [second]
    desk.selector.EraseSamples(selector_pb2.EraseSamplesRequest(task=desk.task, sample_ids=[first]))
    desk.ready([second])
    assert desk.client.image(second) == sample.image


def test_a_few_imports_are_held_out_for_audit_but_never_the_first(desk):
    ids = [each for _ in range(2) for each in desk.store(200, reason=common_pb2.REASON_IMPORTED)]
    held_out = [each.id for each in desk.client.get_samples(ids) if each.origin.audit_probability]
    assert 0 < len(held_out) < 45
    assert min(held_out) >= ids[100]
    desk.client.delete_samples(ids)  # or other tests would wait for them to be embedded


def test_a_sighting_is_counted_once(desk):
    sighting = pb.Sighting(id="1", task=desk.task, source="gate")
    for _ in range(2):
        desk.ingest.UploadSightings(pb.UploadSightingsRequest(edge="e", sightings=[sighting, sighting]))
    desk.client.export_table(path := desk.up.home.path.parent / "sightings.csv", "sightings")
    assert len(path.read_text().splitlines()) == 2
