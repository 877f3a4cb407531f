"""What tests of every part need: waiting, outside programs, and the real command."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
HUNTAWAY = [sys.executable, "-P", "-m", "huntaway_cli"]
DATA = Path(os.environ.get("HUNTAWAY_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(what):
    """Skip the test, or fail it under .ci/run, which provides everything."""
    if os.environ.get("HUNTAWAY_NO_SKIPS"):
        pytest.fail(what)
    pytest.skip(what)


def program(name):
    return shutil.which(name) or missing(f"the program {name} is not on PATH")


def dataset(name):
    path = DATA / name
    return path if path.exists() else missing(f"{path} is absent; name the data in HUNTAWAY_TEST_DATA")


def eventually(condition, seconds=120):
    """Wait until condition() is true, and return its value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still false after {seconds} s: {condition.__code__}")
        time.sleep(0.05)
    return value


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def huntaway(*arguments, env=None):
    """Run the command to its end."""
    command = [*HUNTAWAY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), check=False)


def one_line_error(result):
    """The line with which the command refused."""
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert result.stderr.startswith("huntaway: ")
    return result.stderr
