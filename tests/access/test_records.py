"""Renaming and deleting what running edges and tokens refer to."""

import grpc
import pytest

from huntaway.client import Client
from huntaway.errors import Conflict, Forbidden, Unauthenticated
from huntaway.rpc.channels import connect
from huntaway.v1 import release_pb2, release_pb2_grpc
from huntaway_cli.main import main
from tests.annotator.pictures import noise
from tests.edge.rigs import Edge
from tests.support import eventually


@pytest.fixture
def command(up, capsys):
    def run(*arguments):
        capsys.readouterr()
        failed = main(["--home", str(up.home.path), *arguments])
        printed = capsys.readouterr()
        return f"failed: {printed.err}" if failed else printed.out

    return run


def test_a_running_edge_goes_on_when_its_task_its_source_and_itself_are_renamed(holder, command, tmp_path):
    camera, person = holder("edge", "hens"), holder("annotator", "hens")
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "1.jpg").write_bytes(noise(1))
    with person.client("poultry") as client, Edge(f"run={inbox}", "--name=pi", "--join", camera.join):
        eventually(lambda: "run  (on pi)" in command("sources", "--task=hens"))
        assert "poultry" in command("tasks", "rename", "hens", "poultry").split()
        assert f"coop: alive, token {camera.name}, calls itself pi" in command(
            "edges", "rename", "pi", "coop"
        )
        assert "door  (on coop)" in command("sources", "--task=poultry", "rename", "run", "door")
        (inbox / "2.jpg").write_bytes(noise(2))
        eventually(lambda: client.tokens.caller().tasks == ["poultry"])
        eventually(lambda: [each.origin.source for each in client.samples()] == ["door", "door"])
        eventually(
            lambda: [sum(each.counts) for each in client.count_sightings(source="door").classes] == [2]
        )
        status = client.status()
    assert (status.task, status.edges[0].name, status.edges[0].sources[0].name) == ("poultry", "coop", "door")
    assert "now called 'poultry'" in command("tasks", "create", "hens")
    assert "letter case" in command("tasks", "create", "Poultry")
    command("export", str(tmp_path / "sightings.csv"), "--task=poultry")
    rows = (tmp_path / "sightings.csv").read_text().splitlines()[1:]
    assert [(",door,coop," in row, row[-5:]) for row in rows] == [(True, "1.jpg"), (True, "2.jpg")]
    assert "coop" not in command("edges", "delete", "coop")
    assert "door  (no edge)" in command("sources", "--task=poultry")
    assert "--yes" in command("sources", "--task=poultry", "delete", "door")
    assert command("sources", "--task=poultry", "delete", "door", "--yes") == ""


def test_no_token_of_a_deleted_task_opens_a_new_one_of_its_name(up, holder, command):
    alone, wider = holder("annotator", "doomed"), holder("annotator", "doomed", "spared")
    with connect(up.server.trainer, up.server.token) as channel:
        request = release_pb2.WatchReleasesRequest(task="doomed")
        news = release_pb2_grpc.ReleaseServiceStub(channel).WatchReleases(request, timeout=60)
        next(news)
        assert "--yes" in command("tasks", "delete", "doomed")
        assert "doomed" not in command("tasks", "delete", "doomed", "--yes")
        assert "doomed" in command("tasks", "create", "doomed").split()
        with pytest.raises(grpc.RpcError, match="has been deleted"):
            next(news)
    with wider.client("doomed") as client:
        eventually(lambda: client.tokens.caller().tasks == ["spared"])
        with pytest.raises(Forbidden):
            client.status()
    with alone.client("doomed") as client, pytest.raises(Unauthenticated, match="revoked"):
        client.status()
    with Client(up.server.annotator, up.server.token, "doomed") as client:
        assert client.status().task == "doomed"
        with pytest.raises(Conflict):
            client.rename_task("SPARED")
