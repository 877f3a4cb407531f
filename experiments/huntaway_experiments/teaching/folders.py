"""Teaching from class folders, which are embedded as `simulate` embeds them."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from huntaway.client.folders import staging
from huntaway.learning.arrays import Floats, Ints, at_most
from huntaway.learning.pool import SHORTLIST
from huntaway.learning.projection import MOST_LABELS, Projection
from huntaway.learning.teaching.minimum import predictions
from huntaway.v1 import teaching_pb2 as pb
from huntaway_experiments.simulation.data import DataSet, list_folder
from huntaway_experiments.simulation.embedding_cache import picture
from huntaway_trainer.networks import backbones
from huntaway_trainer.teaching import results


def features_of(data: DataSet, known: Ints) -> Floats:
    """Every image's, as a task would see them that held only the `known` rows and their labels."""
    rng = np.random.default_rng(0)
    pool = data.embeddings[known[at_most(len(known), SHORTLIST, rng)]]
    some = known[at_most(len(known), MOST_LABELS, rng)]
    projection = Projection.fit(
        pool, [width for backbone in data.backbones for width in backbone.view_widths]
    )
    return projection.weighed(pool, data.embeddings[some], data.listing.classes[some]).features(
        data.embeddings
    )


@dataclass(frozen=True)
class Folder:
    path: Path
    data: DataSet

    @classmethod
    def embed(cls, path: Path, backbone_names: Sequence[str]) -> "Folder":
        return cls(path, DataSet.embed(list_folder(path), backbones.prepare(backbone_names)))

    def minimum(self, request: pb.FindMinimumDataRequest) -> pb.FindMinimumDataResponse:
        """From pool/, or else from all the class folders. Its sample ids are places in the listing."""
        listing = self.data.listing
        rows = np.flatnonzero(~listing.is_test if self._has_pool() else np.ones_like(listing.is_test))
        return results.minimum(request, rows, features_of(self.data, rows)[rows], listing.classes[rows])

    def copy(self, rows: Iterable[int], target: Path) -> None:
        """Into a new or empty folder, under the names that they have."""
        with staging(target) as scratch:
            for row in rows:
                copy = scratch.joinpath(*self._parts(row))
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.data.listing.paths[row], copy)
            target.mkdir(exist_ok=True)
            for written in list(scratch.iterdir()):
                written.rename(target / written.name)

    def tree(self, leaves: int) -> pb.TeachTreeResponse:
        listing = self.data.listing
        rows = np.flatnonzero(~listing.is_test)
        features = features_of(self.data, rows)
        answers = predictions(features[rows], listing.classes[rows], features)
        names = {int(listing.classes[row]): self._parts(row)[0] for row in rows.tolist()}
        return results.tree(
            leaves, features, answers, listing.is_test, names, lambda row: picture(listing.paths[row])
        )

    def _parts(self, row: int) -> tuple[str, ...]:
        """Of an image's path, from its class's folder on."""
        return self.data.listing.paths[row].relative_to(self.path).parts[self._has_pool() :]

    def _has_pool(self) -> bool:
        paths = self.data.listing.paths
        tops = [path.relative_to(self.path).parts[0].casefold() for path in (paths[0], paths[-1])]
        return tops == ["pool", "test"]
