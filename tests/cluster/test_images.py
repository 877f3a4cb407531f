"""scripts/images, with a `docker` that only notes what it is asked: no container engine runs in tests."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support import ROOT, program


@pytest.fixture
def images(tmp_path):
    for folder in ("deploy", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "docker").write_text('#!/bin/sh\necho "$*"\nexit ${STATUS:-0}\n')
    (tmp_path / "docker").chmod(0o755)

    def run(*arguments, **variables):
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", **variables}
        command = [tmp_path / "scripts" / "images", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


def named_in(tmp_path, overlay):
    command = [program("kubectl"), "kustomize", tmp_path / "deploy" / "k8s" / "overlays" / overlay]
    return set(re.findall(r"image: (\S*huntaway\S*)", subprocess.check_output(command, text=True)))


def test_the_manifests_name_the_images_that_were_pushed(images, tmp_path):
    builds = images("localhost:5000/team/").stdout
    pushed = set(re.findall(r"--tag (localhost:5000/team/huntaway-\S+) --push", builds))
    assert len(pushed) == 3
    assert named_in(tmp_path, "gpu") | named_in(tmp_path, "edges") == pushed
    assert "--target edge --platform linux/amd64,linux/arm64" in builds
    stages = re.findall(r"^FROM .* AS (\S+)", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE)
    assert set(re.findall(r"--target (\S+)", builds)) <= set(stages)


def test_a_failed_build_or_a_mistake_leaves_the_manifests_alone(images, tmp_path):
    before = named_in(tmp_path, "gpu")
    assert images("registry.example.org", STATUS="1").returncode == 1
    assert "usage" in images("https://Registry|x").stderr
    assert "no image trainer" in images("registry.example.org", "server", "trainer").stderr
    assert named_in(tmp_path, "gpu") == before
