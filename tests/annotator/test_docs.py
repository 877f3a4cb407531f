"""The docs' examples, run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from huntaway_annotator.operations import TABLE
from tests.annotator.pictures import parts, teach, write
from tests.support import HUNTAWAY, ROOT, eventually, program

DOCS = ROOT / "docs"


@pytest.fixture(scope="module")
def parts_task(up, new_client):
    client = new_client("parts")
    teach(up, client, pool=6)
    return client


@pytest.fixture
def run_example(up, parts_task, tmp_path):
    """Runs the one example of the page that has this text in it, and returns what it printed."""
    (tmp_path / "photo.jpg").write_bytes(parts(3, seed=9)["gear/9-2.jpg"])
    variables = {
        "HUNTAWAY_HOME": str(up.home.path),
        "PAGE": up.url,
        "SERVER": up.server.annotator,
        "TOKEN": up.server.token,
        "no_proxy": "127.0.0.1",
    }

    def run(page, text):
        examples = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
        ((language, code),) = (example for example in examples if text in example[1])
        command = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}[language]
        result = subprocess.run(
            [*command, code],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_the_python_example(run_example):
    assert run_example("api.md", "Client.find") == "2 stored, 1 corrected\n2 retracted\ngear\n"


def test_the_curl_example(run_example, tmp_path):
    program("curl")
    printed = run_example("api.md", "curl -sS")
    assert '"stored": 1' in printed
    assert '"label": "gear"' in printed
    assert "nut,night shift" in (tmp_path / "labels.csv").read_text()
    assert (tmp_path / "tile.jpg").read_bytes().startswith(b"\xff\xd8")


def test_the_grpcurl_example(run_example):
    program("grpcurl")
    printed = run_example("api.md", "grpcurl")
    assert "huntaway.v1.ReviewService" in printed
    assert '"name": "gear"' in printed


def sightings_of_an_edge(up, client, folder, files):
    folder.mkdir()
    command = [
        *HUNTAWAY,
        "edge",
        "--home",
        up.home.path,
        "--name",
        "exporting",
        "--task",
        client.task,
        folder,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as edge:
        try:
            eventually(lambda: any(each.sources[0].release for each in client.status().edges))
            write(folder, files)
            return [json.loads(edge.stdout.readline()) for _ in files]
        finally:
            edge.terminate()


def test_the_exported_model_agrees_with_an_edge_under_plain_litert(up, run_example, parts_task, tmp_path):
    files = {f"{number}.jpg": data for number, data in enumerate(parts(6, seed=8).values())}
    seen = sightings_of_an_edge(up, parts_task, tmp_path / "camera", files)
    release = seen[0]["release"]
    parts_task.export_model(tmp_path / "model.tflite", release)
    compared = [each for each in seen if each["release"] == release and each["class_id"]]
    assert compared
    for sighting in compared:
        (tmp_path / "photo.jpg").write_bytes(files[Path(sighting["path"]).name])
        label, probability = run_example("import-export.md", "Interpreter").rsplit(maxsplit=1)
        assert (label, float(probability)) == (
            sighting["label"],
            pytest.approx(sighting["confidence"], abs=0.01),
        )


def test_the_api_page_names_every_call():
    calls = "../src/huntaway/v1/CALLS.md"
    assert f"({calls})" in (DOCS / "api.md").read_text()
    text = (DOCS / calls).read_text()
    assert [each.method.name for each in TABLE if f"`{each.method.name}`" not in text] == []
