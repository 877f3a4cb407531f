"""Converting a backbone to LiteRT. Run by `backbones.in_keras`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from huntaway.learning.arrays import Floats
from huntaway_trainer.networks import views
from huntaway_trainer.networks.litert import to_litert


def tuned(weights: Path, tuned_weights: Sequence[Floats]) -> bytes:
    """The same network as the pretrained one, so that it costs an edge just as much, with other weights."""
    embedder = views.Embedder.load(weights)
    embedder.model.set_weights(tuned_weights)
    return to_litert(embedder.model, embedder.transformer)


def main(weights: str, folder: str, kind: str) -> None:
    embedder = views.Embedder.load(Path(weights), plain=kind == "plain")
    Path(folder, "backbone.tflite").write_bytes(to_litert(embedder.model, embedder.transformer))
    Path(folder, "widths.json").write_text(json.dumps(embedder.view_widths))


if __name__ == "__main__":
    main(*sys.argv[1:])
