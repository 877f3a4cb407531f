"""Several runs, and their mean curves."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from huntaway_experiments.simulation.data import DataSet
from huntaway_experiments.simulation.runs import Loop, Round, Settings, rounds


@dataclass(frozen=True)
class Trial:
    """One strategy on one choice of backbones, with a run for each seed."""

    strategy: str
    backbones: str
    runs: dict[int, list[Round]]

    @classmethod
    def run(
        cls,
        loop: Callable[[DataSet, Settings], Loop],
        data: DataSet,
        settings: Settings,
        seeds: Iterable[int],
    ) -> "Trial":
        runs: dict[int, list[Round]] = {}
        for seed in seeds:
            seeded = replace(settings, seed=seed)
            runs[seed] = []
            with tqdm(
                desc=f"{settings.strategy}, seed {seed}",
                total=settings.images,
                unit=" images",
                disable=None,
                leave=False,
            ) as bar:
                for each in rounds(loop(data, seeded), data.listing, seeded):
                    runs[seed].append(each)
                    bar.update(each.shown - bar.n)
        return cls(settings.strategy, " + ".join(backbone.name for backbone in data.backbones), runs)

    def final(self, field: str) -> float:
        """The mean over seeds of a field of `Round`, at the end."""
        return float(np.mean([getattr(run[-1], field) for run in self.runs.values()]))

    def by_round(self, field: str) -> NDArray[np.float64]:
        """The mean over seeds, for as many rounds as all of them had."""
        count = min(map(len, self.runs.values()))
        return np.asarray(np.mean([_column(run[:count], field) for run in self.runs.values()], axis=0))

    def by_corrections(self, field: str = "accuracy") -> NDArray[np.float64]:
        """At index c, the seeds' mean after the last round that ended within c corrections; 0 before any."""
        counts = np.arange(max(run[-1].corrections for run in self.runs.values()) + 1)
        curves = [
            np.array([0, *_column(run, field)])[np.searchsorted(_column(run, "corrections"), counts, "right")]
            for run in self.runs.values()
        ]
        return np.asarray(np.mean(curves, axis=0))

    def corrections_to(self, accuracy: float) -> int | None:
        """Where the mean curve first reaches the accuracy."""
        return next(iter(np.flatnonzero(self.by_corrections() >= accuracy).tolist()), None)


def _column(run: Sequence[Round], field: str) -> list[float]:
    return [getattr(each, field) for each in run]
