"""Kills a trainer with SIGKILL at each step of a release in turn, and prints what was live after each.

It forks, so it runs as a program of its own.
"""

import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import sqlalchemy as sa

from huntaway.home import Home
from huntaway.store.files.blobs import digest_of
from huntaway.store.labelling import tasks
from huntaway.store.models import releases
from huntaway.store.store import Store
from tests.trainer.bench import TASK, Bench


def die_at(step):
    """Steps are the moments before each statement that writes, each commit, and each flush of a file."""
    steps = itertools.count()

    def count(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def before_statement(_connection, _cursor, statement, *_):
        if not statement.startswith(("SELECT", "BEGIN")):
            count()

    sa.event.listen(sa.Engine, "before_cursor_execute", before_statement)
    sa.event.listen(sa.Engine, "commit", count)
    flush = os.fsync
    os.fsync = lambda descriptor: count() or flush(descriptor)


def live(bench):
    release = bench.read(releases.live)
    for file in (release.backbone, release.basis, release.head):
        assert digest_of(bench.store.blobs.get(file.sha256)) == file.sha256
    assert bench.student(release).class_ids.tolist() == [each.id for each in release.classes]
    return len(release.classes)


def main(folder):
    store = Store.open(Home(folder / "start"))
    with store.database.writing() as connection:
        tasks.create(connection, TASK)
    bench = Bench(store, folder)
    bench.label(bench.add("ab" * 10))
    bench.fit()
    bench.label(bench.add("c" * 5))
    store.database.close()
    for step in itertools.count():
        home = Home(shutil.copytree(folder / "start", folder / str(step)))
        if not (child := os.fork()):
            bench.store = Store.open(home)
            bench.restart()
            die_at(step)
            bench.fit()
            os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            return
        bench.store = Store.open(home)
        bench.restart()
        print(json.dumps([live(bench), bench.fit().release.number, live(bench)]), flush=True)
        bench.store.database.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
