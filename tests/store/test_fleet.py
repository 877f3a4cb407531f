"""Edges, sources and tasks as records, through the selector's and the annotator's own functions."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from huntaway.errors import Conflict, Forbidden, NotFound
from huntaway.store import activity
from huntaway.store.backup.copying import tables
from huntaway.store.files.blobs import digest_of
from huntaway.store.fleet import edges, sightings, source_changes, sources
from huntaway.store.labelling import tasks
from huntaway.store.models import release_states, releases
from huntaway.store.pool.samples import samples
from huntaway.v1 import ingest_pb2 as pb
from huntaway.v1.release_pb2 import Release
from huntaway_annotator.reports import counts, fleet
from huntaway_selector.edges import Reports
from huntaway_selector.retention import Limits, Retention
from huntaway_selector.sightings import store_sightings
from tests.store.pools import add, column, label, picture, sweep

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)
DAY = fleet.Periods.starting(NOON, timedelta(days=1), 1)


def report(store, edge, *names, by="", task="", **fields):
    request = pb.ReportEdgeRequest(
        edge=edge, by=by, sources=[{"name": each, "task": task} for each in names], **fields
    )
    Reports(store.database).record([request])


def send(store, edge, source, *events, seen=0, by=""):
    """`events` are minutes after noon, each with whether the source came up."""

    def record(minutes=0):
        return {"id": uuid.uuid4().hex, "source": source, "time": NOON + timedelta(minutes=minutes)}

    call = pb.UploadSightingsRequest(
        edge=edge,
        by=by,
        sightings=[record() for _ in range(seen)],
        source_events=[record(minutes) | {"up": up} for minutes, up in events],
    )
    assert store_sightings(store.database, [call]) == [None]


def histories(store):
    """By edge and source: the number of sightings, and the outages in minutes."""

    def minutes(outage, end):
        return (getattr(outage, end).ToDatetime(UTC) - NOON).seconds // 60 if outage.HasField(end) else None

    with store.database.reading() as connection:
        names = {edge.id: edge.name for edge in edges.every(connection)}
        return {
            (names.get(source.edge_id), source.name): (
                sum(
                    sum(each.counts)
                    for each in counts.sighting_counts(connection, "default", [source], DAY).classes
                ),
                [
                    (minutes(each, "since"), minutes(each, "until"))
                    for each in fleet.outages(connection, "default", [source], DAY)
                ],
            )
            for source in sources.every(connection, "default")
        }


def status(store, task="default"):
    with store.database.reading() as connection:
        found = fleet.edges_of(connection, tasks.get(connection, task))
    return {edge.name: [source.name for source in edge.sources] for edge in found}


def change(store, source_id, merge=False, **values):
    with store.database.writing() as connection:
        source_changes.change(
            connection, sources.get(connection, "default", source_id)._replace(**values), merge
        )


def publish(store, task="default"):
    files = {digest_of(data): data for data in (picture(), picture(), picture())}
    store.blobs.put_all(files)
    named = {
        name: {"sha256": digest} for name, digest in zip(("backbone", "basis", "head"), files, strict=True)
    }
    with store.database.writing() as connection:
        releases.publish(connection, Release(task=task, **named))
    return list(files)


def test_edges_and_cameras_of_one_name_stay_apart(store):
    send(store, "pi", "camera", (0, True), (10, False), (30, True), seen=1, by="north")
    send(store, "pi", "camera", (0, True), (20, True), seen=2, by="south")
    assert histories(store) == {("pi", "camera"): (1, [(10, 30)]), ("pi (2)", "camera"): (2, [])}


def test_no_other_token_overwrites_an_edges_report_even_before_it_has_an_owner(store):
    with store.database.writing() as connection:
        tasks.create(connection, "other")
    report(store, "shed", "gate")
    with store.database.writing() as connection:
        connection.execute(edges.edges.update().values(owner=None))
    report(store, "shed", "false", by="thief", task="other")
    assert (status(store), status(store, "other")) == ({"shed": ["gate"]}, {"shed (2)": ["false"]})
    report(store, "shed", "gate", "yard", by="farm")
    report(store, "shed", "false", by="another")
    assert status(store) == {"shed": ["gate", "yard"], "shed (3)": ["false"]}


def test_a_token_has_a_limited_number_of_edges(store, monkeypatch):
    monkeypatch.setattr(edges, "MOST_EDGES_OF_A_TOKEN", 2)
    for name in "aba":
        report(store, name, "gate", by="farm")
    with pytest.raises(Forbidden, match="'farm' has 2 edges"):
        report(store, "c", "gate", by="farm")
    report(store, "c", "gate", by="other")
    assert list(status(store)) == ["a", "b", "c"]


def test_a_report_that_says_nothing_new_is_stored_only_now_and_then(store):
    def seen_after(**fields):
        report(store, "edge", "gate", **fields)
        return column(store, edges.edges.c.seen)[0]

    def set_seen(moment):
        with store.database.writing() as connection:
            connection.execute(edges.edges.update().values(seen=moment))
        return moment

    seen_after()
    # Ahead, so that it stays fresh however long the test takes.
    fresh = set_seen(datetime.now(UTC) + timedelta(hours=1))
    assert seen_after() == fresh
    assert seen_after(backlog=1) != fresh
    stale = set_seen(datetime.now(UTC) - edges.SILENCE_LIMIT / 2)
    assert seen_after(backlog=1) > stale


def test_a_long_report_is_cut_and_keeps_its_cameras(store):
    files = [{"name": f"{number}.mp4", "finished": True, "problem": "x" * 999} for number in range(1_000)]
    Reports(store.database).record([pb.ReportEdgeRequest(edge="e", sources=[*files, {"name": "gate"}])])
    assert len(column(store, edges.edges.c.report)[0]) < 33 * 1024
    assert status(store)["e"][:2] == ["gate", "0.mp4"]


def test_a_renamed_source_keeps_its_history_under_either_name(store):
    send(store, "edge", "gate", (10, False), seen=1)
    add(store)
    change(store, 1, name="front")
    report(store, "edge", "gate")
    send(store, "edge", "gate", (20, True), seen=1)
    add(store)
    assert status(store) == {"edge": ["front"]}
    assert column(store, samples.c.source) == ["front", "front"]
    # The config now has the new name, and the spool still has the old.
    report(store, "edge", "front", backlog=1)
    send(store, "edge", "gate", seen=1)
    send(store, "edge", "front", seen=1)
    assert histories(store) == {("edge", "front"): (4, [(10, 20)])}
    report(store, "edge", "front")
    send(store, "edge", "gate", seen=1)
    assert histories(store) == {("edge", "front"): (4, [(10, 20)]), ("edge", "gate"): (1, [])}


def test_a_moved_source_joins_what_its_new_edge_has_seen(store):
    send(store, "old", "gate", (0, True), (5, False), (8, True), seen=1)
    send(store, "new", "gate", (20, True), (40, False), seen=2)
    add(store, edge="new")
    with pytest.raises(Conflict, match="merge"):
        change(store, 1, edge_id=2)
    change(store, 1, edge_id=2, merge=True)
    send(store, "old", "gate", (25, False), seen=1)
    assert histories(store) == {("new", "gate"): (4, [(5, 8), (40, None)])}
    assert column(store, samples.c.source_id) == [1]
    with store.database.reading() as connection:
        assert [each.edge for each in sightings.page(connection, "default", 0, 9)] == [
            "old",
            "new",
            "new",
            "old",
        ]


def test_an_edge_keeps_its_pin_through_a_rename_and_its_sources_outlive_it(store):
    publish(store)
    send(store, "pi", "gate", (10, False), seen=1, by="farm")
    report(store, "other", "yard")
    with store.database.writing() as connection:
        release_states.pin(connection, "default", "pi", 1, "ann")
        with pytest.raises(Conflict):
            edges.rename(connection, 1, "other")
        edges.rename(connection, 1, "shed")
        assert (
            edges.names_by_sender(connection, release_states.get(connection, "default").pins)["farm", "pi"]
            == "shed"
        )
    for name in ("pi", "shed"):
        send(store, name, "gate", seen=1, by="farm")
    assert histories(store) == {("shed", "gate"): (3, [(10, None)])}
    with store.database.writing() as connection:
        edges.delete(connection, 1)
        assert not release_states.get(connection, "default").pins
    assert histories(store) == {(None, "gate"): (3, [])}
    send(store, "replacement", "gate", (50, True), seen=1)
    assert histories(store) == {("replacement", "gate"): (4, [(10, 50)])}


def test_the_cameras_of_a_silent_edge_are_down_until_it_reports_again(store):
    send(store, "edge", "gate", (0, True))
    with store.database.writing() as connection:
        connection.execute(edges.edges.update().values(seen=NOON + timedelta(minutes=7)))
    assert histories(store) == {("edge", "gate"): (0, [(7, None)])}
    report(store, "edge", "gate")
    assert histories(store) == {("edge", "gate"): (0, [])}


def test_a_deleted_source_takes_its_sightings_and_leaves_its_samples(store):
    send(store, "edge", "gate", (10, False), seen=3)
    send(store, "edge", "yard", seen=1)
    ids = add(store)
    with store.database.writing() as connection:
        assert [source_changes.delete_some(connection, 1, 2) for _ in range(2)] == [True, False]
    assert (histories(store), column(store)) == ({("edge", "yard"): (1, [])}, ids)
    assert len(column(store, sightings.sightings.c.id)) == 1


def test_a_renamed_task_answers_to_both_names_and_no_other_can_take_them(store):
    with store.database.writing() as connection:
        tasks.rename(connection, "default", "Vögel")
        for name in ("default", "DEFAULT", "vo\u0308gel"):
            with pytest.raises(Conflict, match="Vögel"):
                tasks.create(connection, name)
        tasks.rename(connection, "default", "vögel")
    add(store, task="default"), add(store, task="Vögel"), add(store, task="vögel")
    report(store, "edge", "gate", task="Vögel")
    assert (column(store, samples.c.task), status(store, "vögel")) == (["default"] * 3, {"edge": ["gate"]})


def test_a_deleted_task_leaves_no_record_or_file_and_its_name_starts_afresh(store):
    with store.database.writing() as connection:
        tasks.create(connection, "other")
    own, shared = picture(), picture()
    old_class = label(store, *add(store, 2, image=own), *add(store, image=shared))
    kept, files = add(store, image=shared, task="other"), publish(store)
    send(store, "edge", "gate", (0, True), seen=1)
    with store.database.writing() as connection:
        release_states.pin(connection, "default", "edge", 1, "ann")
        tasks.delete(connection, "default")
        assert list(activity.of_tasks(connection)) == ["other"]
        with pytest.raises(NotFound):
            tasks.get(connection, "default")
        tasks.create(connection, "default")
    new = add(store)
    retention = Retention(store.database, Limits())
    while retention.step():
        pass
    sweep(store)
    assert column(store) == kept + new
    assert [store.blobs.has(each) for each in (digest_of(shared), digest_of(own), *files)] == [True] + [
        False
    ] * 4
    with store.database.writing() as connection:
        name = tasks.get(connection, "default").name
        assert releases.live(connection, name) is None
        assert tasks.add_class(connection, name, "dog") > old_class
        left = [
            table.name
            for table in tables()
            if "task" in table.c
            and connection.scalar(sa.select(sa.exists().where(table.c.task == "default")))
        ]
    assert left == ["classes"]
    assert "cat" not in column(store, tasks.classes.c.name)


def test_values_that_an_edge_sends_in_names_are_hidden_and_its_cameras_keep_their_histories(store):
    first, second = (f"nvr.local:554/live?channel={number}&loginpas=hunter2" for number in (1, 2))
    hidden = "nvr.local:554/live?channel=***&loginpas=***"
    report(store, "edge", first, second, "a=b&c?.mp4")
    send(store, "edge", second, seen=2)
    send(store, "edge", first, seen=1)
    add(store, source=second)
    report(store, "edge", first, second, "a=b&c?.mp4")
    send(store, "edge", second, seen=2)
    assert status(store) == {"edge": [hidden, f"{hidden} (2)", "a=b&c?.mp4"]}
    with store.database.reading() as connection:
        assert "hunter2" not in repr([connection.execute(table.select()).all() for table in tables()])
    # Upgraded, it hides them itself.
    report(store, "edge", hidden, f"{hidden} (2)")
    send(store, "edge", f"{hidden} (2)", seen=2)
    assert histories(store) == {("edge", hidden): (1, []), ("edge", f"{hidden} (2)"): (6, [])}
