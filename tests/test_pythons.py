"""The Pythons that we claim. `.ci/run` installs on the oldest and the newest."""

import shutil
import subprocess
import tomllib

import pytest

from tests.support import ROOT, one_line_error

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CLAIMED = [each.rpartition(" ")[2] for each in PROJECT["classifiers"] if ":: Python :: 3." in each]


def test_pip_and_the_manual_are_told_the_same_pythons():
    oldest, newest = (int(CLAIMED[end].removeprefix("3.")) for end in (0, -1))
    assert [f"3.{minor}" for minor in range(oldest, newest + 1)] == CLAIMED
    assert PROJECT["requires-python"] == f">=3.{oldest},<3.{newest + 1}"
    for page in ("README.md", "docs/deployment.md"):
        assert f"Python 3.{oldest} to 3.{newest}" in (ROOT / page).read_text()


@pytest.mark.parametrize("version", ["3.1", "3.10", "3.99"])
def test_another_python_is_refused_by_name(version, tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (python := tmp_path / "python").write_text(f"#!/bin/sh\necho {version}\n")
    python.chmod(0o755)
    command = ["env", f"PYTHON={python}", tmp_path / "scripts" / "venv"]
    refusal = one_line_error(subprocess.run(command, capture_output=True, text=True, check=False))
    assert f"is Python {version}," in refusal
    assert " ".join(CLAIMED) in refusal
