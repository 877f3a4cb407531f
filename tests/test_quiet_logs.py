"""Only lines that a person can act on reach the terminal."""

import logging
import subprocess
import sys
import threading

from benchmarks.edge_support import store_release
from huntaway.home import Home
from huntaway.workers import Separately
from huntaway_trainer.children import Child
from tests.annotator.pictures import noise, write
from tests.edge.scenes import Scene, crossing
from tests.models import tiny_backbone
from tests.support import eventually, huntaway, slow


def test_an_edge_with_a_release_and_damaged_files_writes_only_its_own_lines(tmp_path):
    store_release(Home(tmp_path))
    clip = Scene(5, [crossing(1)]).save(tmp_path / "clip.ts")
    data = bytearray(clip.read_bytes())
    data[-3000:-1000:7] = bytes(len(data[-3000:-1000:7]))
    clip.write_bytes(data)
    # Its one tag is cut short.
    photos = write(tmp_path / "photos", {"a.jpg": noise(1, exif=b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01")})
    result = huntaway("edge", "--home", tmp_path, "--dry-run", clip, photos)
    assert result.stdout.count('"release": 1') == 2
    said = [line.partition(" edge: ")[2] for line in result.stderr.splitlines()]
    assert said == ["Task 'default' uses release 1."], result.stderr


def test_what_native_code_writes_after_litert_has_loaded_is_seen():
    code = (
        "import ctypes, sys; from huntaway.backbone import Backbone; "
        "Backbone(sys.argv[1]); ctypes.CDLL(None).perror(b'A native error')"
    )
    result = subprocess.run([sys.executable, "-c", code, tiny_backbone()], capture_output=True, check=True)
    assert [line.split(b":")[0] for line in result.stderr.splitlines()] == [b"A native error"]


class _Watched:
    """An argument that tells when its call is being sent."""

    def __init__(self):
        self.sent = threading.Event()

    def __reduce__(self):
        self.sent.set()
        return list, ()


def test_work_that_the_trainers_end_cuts_short_is_not_logged_as_a_failure(caplog):
    slow("another process")  # A thread starts it, and a thread cannot skip the test.
    child, argument = Child("text_image.child", ["absent", 1], 60, "It has ended."), _Watched()

    def work():
        Separately("Reading").run("default", lambda: child.call("texts", argument))

    with caplog.at_level(logging.INFO):
        (thread := threading.Thread(target=work)).start()
        eventually(argument.sent.is_set)
        child.close()
        thread.join()
        work()
    assert caplog.messages == []
