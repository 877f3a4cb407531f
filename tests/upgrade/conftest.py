import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, missing, program

RELEASED = "c11b56f"


class Released:
    """The released version's code, and in `data` what it has stored."""

    def __init__(self, folder):
        self.code, self.data = folder / "code", folder / "data"
        packages = [self.code, self.code / "src", self.code / "cli", *self.code.glob("services/*")]
        self.variables = {"PYTHONPATH": os.pathsep.join(map(str, packages))}

    def python(self, *arguments, **variables):
        outside = {name: value for name, value in os.environ.items() if name != "HUNTAWAY_JOIN"}
        command = [sys.executable, "-P", *map(str, arguments)]
        subprocess.run(command, cwd=self.code, env=outside | self.variables | variables, check=True)

    def copy(self, name, to):
        return shutil.copytree(self.data / name, to)


@pytest.fixture(scope="package")
def released(tmp_path_factory):
    archive = subprocess.run(
        [program("git"), "archive", RELEASED], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        missing(f"this checkout lacks the released commit {RELEASED}")
    folder = tmp_path_factory.mktemp("released")
    (folder / "code").mkdir()
    subprocess.run([program("tar"), "-x"], input=archive.stdout, cwd=folder / "code", check=True)
    version = Released(folder)
    version.data.mkdir()
    version.python(ROOT / "tests/upgrade/write_released.py", version.data)
    yield version
    shutil.rmtree(folder)
