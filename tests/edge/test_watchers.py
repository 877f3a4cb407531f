"""Sources that start, change and stop while an edge runs."""

import socket
import threading

import pytest

from huntaway.errors import Unavailable
from huntaway.home import Home
from huntaway.source_settings import SourceSettings
from huntaway_edge.link import Link
from huntaway_edge.metrics import Metrics
from huntaway_edge.outputs.output import Output
from huntaway_edge.sources.catalogue import open_sources
from huntaway_edge.state import State
from huntaway_edge.uplink.uplink import Uplink
from huntaway_edge.watchers import Shared, Watchers
from tests.edge import rigs
from tests.support import eventually


class Told(Output):
    def sources_changed(self, sources):
        self.names = [each.name for each in sources]


def belt(name, **settings):
    return open_sources([SourceSettings(input="simulated", name=name, max_frame_rate=1, **settings)])[0]


def test_a_change_disturbs_no_other_source_and_leaves_nothing_running(releases, tmp_path):
    home, metrics, told, stays = Home(tmp_path), Metrics(), Told(), belt("stays")
    state, earlier = State.named(home, "barn"), threading.enumerate()

    def threads(name):
        return sum(each.name == name and each not in earlier for each in threading.enumerate())

    uplink = Uplink(Link(home, rigs.join_string(None, releases.port)), state, 2**20, list, metrics)
    watchers = Watchers(Shared(state, uplink, metrics, [told], False, {}, None), [stays], threading.Event())
    uplink.start()
    try:
        watchers.start()
        first = watchers.named("stays")
        watchers.change([stays, belt("new", task="other", find=["bolt"])])
        eventually(lambda: watchers.named("new").view.frame)
        # Two tasks' releases, and one detector.
        assert (told.names, threads("follower")) == (["stays", "new"], 3)
        watchers.change([stays, belt("new")])
        assert [(each.name, each.task) for each in watchers.reports()] == [
            ("stays", "simulated"),
            ("new", "simulated"),
        ]
        watchers.change([stays])
        eventually(lambda: (threads("follower"), threads("watcher")) == (1, 1))
        assert (told.names, watchers.current) == (["stays"], (first,))
        assert metrics.registry.get_sample_value("huntaway_edge_source_up", {"source": "new"}) is None
    finally:
        watchers.stop()
        uplink.close()


def test_boxes_have_their_classes_only_once_someone_asks_for_the_picture(releases, trained, tmp_path):
    home, metrics = Home(tmp_path), Metrics()
    state, belts = (
        State.named(home, "barn"),
        open_sources([SourceSettings(input="simulated", task="default")]),
    )
    releases.publish(1, trained.backbone, trained.basis, trained.head, trained.classes)
    uplink = Uplink(Link(home, rigs.join_string(None, releases.port)), state, 2**20, list, metrics)
    watchers = Watchers(Shared(state, uplink, metrics, [], False, {}, None), belts, threading.Event())
    (watcher,) = watchers.current
    uplink.start()
    try:
        watchers.start()
        assert eventually(lambda: watcher.follower.release and {*watcher.view.labels.values()}) == {"object"}
        eventually(lambda: watcher.picture([]) and {"bolt", "gear"} & {*watcher.view.labels.values()})
    finally:
        watchers.stop()
        uplink.close()


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_name_that_cannot_be_found_is_called_that(scheme, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    (source,) = open_sources([SourceSettings(input=f"{scheme}://localhost:{rigs.free_port()}/live")])
    with pytest.raises(Unavailable, match="No machine is called localhost"):
        next(source.pictures.frames(threading.Event(), None))
