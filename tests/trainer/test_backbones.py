"""Which weights a backbone's name stands for."""

import pytest
from huggingface_hub import constants

from huntaway_trainer.networks import backbones


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Puts a revision of a model in the hub library's cache, as the newest of its main branch."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def add(name, commit):
        model = tmp_path / f"models--{name.replace('/', '--')}"
        for file, text in ((f"snapshots/{commit}/config.json", "{}"), ("refs/main", commit)):
            (model / file).parent.mkdir(parents=True, exist_ok=True)
            (model / file).write_text(text)

    return add


@pytest.mark.parametrize("name", backbones.DEFAULTS)
def test_a_default_backbone_ignores_a_newer_upload(hub_cache, name):
    hub_cache(name, pinned := backbones._REVISIONS[name])
    hub_cache(name, "f" * 40)
    assert backbones.weights_of(name).name == pinned


def test_a_revision_can_be_named(hub_cache):
    hub_cache("some/model", "a" * 40)
    hub_cache("some/model", "b" * 40)
    assert backbones.weights_of(f"some/model@{'a' * 40}").name == "a" * 40


def test_a_model_stays_at_the_revision_first_downloaded(hub_cache, monkeypatch):
    hub_cache("some/model", "a" * 40)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, revision, **_: revision or "main")
    assert backbones.weights_of("some/model").name == "a" * 40


def test_pinning_leaves_the_converted_backbones_of_earlier_versions_in_use():
    keys = {backbones._cache_key(name, plain=False) for name in backbones.DEFAULTS}
    assert keys == {"a266a181019baa95", "ff83f44969318cdd"}
