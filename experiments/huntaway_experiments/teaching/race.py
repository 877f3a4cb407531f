"""Running a comparison against the clock, and its results as a table, JSON, CSV and plots."""

import csv
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from huntaway.errors import InvalidInput
from huntaway.learning.arrays import Floats, Ints
from huntaway.learning.teaching.comparison import PASSIVE, TEACHERS, Comparison, Recipe, steps_to_reach
from huntaway_experiments.teaching.examples import Data


@dataclass(frozen=True)
class Curves:
    """One method's runs. Each array is (seeds, checkpoints)."""

    accuracy: Floats
    seconds: Floats  # of choosing and learning, without scoring or the target's training


@dataclass(frozen=True)
class Race:
    seeds: Sequence[int]
    checkpoints: Ints
    rate: float
    batch: int
    curves: dict[str, Curves]
    targets_accuracy: float
    targets_seconds: float

    @classmethod
    def run(
        cls,
        data: Data,
        recipe: Recipe,
        seeds: Sequence[int],
        teachers: Sequence[str] = TEACHERS,
        steps: int = 0,
        rate: float = 0,
    ) -> "Race":
        """Where each seed has data of its own, the settings are chosen on the first's."""
        runs: dict[str, list[Floats]] = {method: [] for method in (PASSIVE, *teachers)}
        comparison = Comparison(*(data(seeds[0]) if callable(data) else data), recipe, steps, rate)
        accuracies, seconds = [], []
        for seed in tqdm(seeds, "Teaching", unit=" seeds", disable=None, leave=False):
            if callable(data) and seed != seeds[0]:
                comparison = comparison.on(*data(seed))
            started = time.perf_counter()
            target = comparison.target(seed)
            seconds.append(time.perf_counter() - started)
            accuracies.append(comparison.accuracy(target))
            for method, done in runs.items():
                done.append(_timed(comparison, method, seed))
        curves = {method: Curves(*np.transpose(done, (2, 0, 1))) for method, done in runs.items()}
        settings = comparison.checkpoints, comparison.rate, comparison.batch
        # Later targets may have been trained already, for the imitation teacher.
        return cls(seeds, *settings, curves, float(np.mean(accuracies)), seconds[0])

    @property
    def goal(self) -> float:
        return float(self.curves[PASSIVE].accuracy[:, -1].mean())

    def summary(self, method: str) -> dict[str, Any]:
        """Of the mean over the seeds. Steps and seconds are None if it never reaches the goal."""
        accuracy, seconds = (
            self.curves[method].accuracy.mean(axis=0),
            self.curves[method].seconds.mean(axis=0),
        )
        steps, last = steps_to_reach(self.checkpoints, accuracy, self.goal), int(self.checkpoints[-1])
        return {
            "steps_to_goal": steps,
            "seconds_to_goal": None if steps is None else float(np.interp(steps, self.checkpoints, seconds)),
            "accuracy_at_a_third": float(np.interp(last // 3, self.checkpoints, accuracy)),
            "final_accuracy": float(accuracy[-1]),
            "seconds": float(seconds[-1]),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": int(self.checkpoints[-1]),
            "batch": self.batch,
            "rate": self.rate,
            "goal": self.goal,
            "target": {"accuracy": self.targets_accuracy, "seconds": self.targets_seconds},
            "methods": {method: self.summary(method) for method in self.curves},
        }

    def table(self) -> str:
        lines = [
            f"{self.checkpoints[-1]:,} steps in batches of {self.batch}, at the rate {self.rate:g}; "
            f"seeds: {len(self.seeds)}. The goal is passive training's final {self.goal:.2%}.",
            f"The teachers' target scores {self.targets_accuracy:.2%}, "
            f"and took {self.targets_seconds:.2f} s to train.",
            f"{'':<12}{'steps to goal':>14}{'s to goal':>11}{'at a third':>12}{'final':>9}{'s in all':>10}",
        ]
        for method in self.curves:
            steps, seconds, third, final, total = self.summary(method).values()
            reached = f"{'not reached':>14}{'':>11}" if steps is None else f"{steps:>14,}{seconds:>11.3f}"
            lines.append(f"{method:<12}{reached}{third:>12.2%}{final:>9.2%}{total:>10.3f}")
        return "\n".join(lines)

    def write(self, folder: Path) -> None:
        with (folder / "steps.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["method", "seed", "step", "accuracy", "seconds"])
            for method, curves in self.curves.items():
                for seed, *run in zip(self.seeds, curves.accuracy, curves.seconds, strict=True):
                    writer.writerows([method, seed, *row] for row in zip(self.checkpoints, *run, strict=True))
        self._plot(folder / "accuracy-by-step.png", by_time=False)
        self._plot(folder / "accuracy-by-time.png", by_time=True)

    def _plot(self, path: Path, by_time: bool) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import PercentFormatter

        figure = Figure(figsize=(7, 4.5), layout="constrained")
        panel = figure.subplots()
        for method, curves in self.curves.items():
            across = (curves.seconds.mean(axis=0) if by_time else self.checkpoints)[1:]
            (line,) = panel.plot(across, curves.accuracy.mean(axis=0)[1:], label=method)
            low, high = np.percentile(curves.accuracy[:, 1:], (25, 75), axis=0)
            panel.fill_between(across, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        panel.axhline(self.goal, color="grey", linestyle="--", linewidth=1, label="passive, at the end")
        panel.set(xscale="log", xlabel="Seconds of choosing and learning" if by_time else "Steps")
        panel.set_ylabel("Test accuracy (mean, and middle half of the seeds)")
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small")
        figure.savefig(path, dpi=120)


def _timed(comparison: Comparison, method: str, seed: int) -> Floats:
    """(checkpoints, 2): the accuracy and the seconds so far."""
    student, examples = comparison.lessons(method, seed)
    rows, seconds = [], 0.0
    for count in np.diff(comparison.checkpoints, prepend=0):
        started = time.perf_counter()
        with np.errstate(over="ignore", invalid="ignore"):
            list(islice(examples, count))
            seconds += time.perf_counter() - started
            rows.append((comparison.accuracy(student.weights), seconds))
        if not np.isfinite(student.weights).all():
            raise InvalidInput(
                f"The {method} run diverged at the rate {comparison.rate:g}. Give a lower one."
            )
    return np.array(rows, np.float32)
