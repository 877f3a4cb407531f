"""A data folder on a small disk of its own, which is really full."""

import contextlib
import shlex
import subprocess

import pytest

from huntaway.home import Home
from huntaway.store.backup import backups
from huntaway.store.labelling import tasks
from huntaway.store.pool import samples
from huntaway.store.store import Store
from tests.store.pools import add
from tests.support import HUNTAWAY

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
# Keeps the database open, as a service would.
HOLDER = "import sqlite3, subprocess, sys; held = sqlite3.connect('disk/huntaway.db'); " + (
    "held.execute('SELECT * FROM tasks').fetchall(); sys.exit(subprocess.call(sys.argv[1], shell=True))"
)


@pytest.mark.parametrize("running", [False, True])
def test_a_full_disk_can_be_backed_up_to_another(tmp_path, running):
    if subprocess.run(shlex.join([*OWN_MOUNTS, "true"]), shell=True, check=False).returncode:
        pytest.skip("This machine lets no user mount a disk.")
    store = Store.open(Home(tmp_path / "home"))
    with contextlib.closing(store.database):
        with store.database.writing() as connection:
            tasks.create(connection, "default")
        add(store, 5)
    backup = "cat /dev/zero > disk/filler; " + shlex.join([*HUNTAWAY, "backup", "--home=disk", "new/all.tar"])
    if running:
        backup = shlex.join([HUNTAWAY[0], "-c", HOLDER, backup])
    script = f"mkdir disk && mount -t tmpfs -o size=4m none disk && cp -r home/. disk && {{ {backup}; }}"
    subprocess.run([*OWN_MOUNTS, "sh", "-c", script], cwd=tmp_path, check=True)

    restored = Store.open(Home(tmp_path / "restored"))
    with contextlib.closing(restored.database), (tmp_path / "new/all.tar").open("rb") as file:
        backups.restore(restored, file, lambda _: None)
        with restored.database.reading() as connection:
            assert samples.count(connection, "default") == 5
