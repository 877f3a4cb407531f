"""A simulation's results: a table, JSON, CSV, and the first paper's four plots."""

import csv
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from huntaway_experiments.simulation.comparison import Trial
from huntaway_experiments.simulation.runs import Round


def table(trials: Sequence[Trial]) -> str:
    lines = [f"{'strategy':<23}{'shown':>6}{'corrections':>13}{'accuracy':>10}{'on the edge':>13}  backbones"]
    lines += [
        f"{trial.strategy:<23}{trial.final('shown'):>6.0f}{trial.final('corrections'):>13.0f}"
        f"{trial.final('accuracy'):>10.1%}{trial.final('edge_accuracy'):>13.1%}  {trial.backbones}"
        for trial in trials
    ]
    return "\n".join(lines)


def as_json(trials: Sequence[Trial]) -> dict[str, Any]:
    """The first run's fields, and under `runs` every run's."""
    runs = [
        {
            "strategy": trial.strategy,
            "backbones": trial.backbones,
            "seed": seed,
            "rounds": list(map(asdict, run)),
        }
        for trial in trials
        for seed, run in trial.runs.items()
    ]
    return runs[0] | {"runs": runs}


def write(trials: Sequence[Trial], folder: Path) -> None:
    with (folder / "rounds.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["strategy", "backbones", "seed", "round", *(field.name for field in fields(Round))])
        for run in as_json(trials)["runs"]:
            for number, each in enumerate(run["rounds"], 1):
                writer.writerow([run["strategy"], run["backbones"], run["seed"], number, *each.values()])
    _plot(trials, folder)


def _plot(trials: Sequence[Trial], folder: Path) -> None:
    from matplotlib.figure import Figure

    plots = {
        "accuracy-by-round": ("Round", "Test accuracy"),
        "corrections-by-round": ("Round", "Corrections in the round"),
        "cumulative-corrections": ("Round", "Corrections so far"),
        "accuracy-by-corrections": ("Corrections", "Test accuracy"),
    }
    panels = [Figure(figsize=(7, 4.5), layout="constrained").subplots() for _ in plots]
    several = len({trial.backbones for trial in trials}) > 1
    for trial in trials:
        corrections = trial.by_round("corrections")
        numbers, reached = np.arange(len(corrections)) + 1, trial.by_corrections()
        first = max(run[0].corrections for run in trial.runs.values())
        curves = (
            (numbers, trial.by_round("accuracy")),
            (numbers, np.diff(corrections, prepend=0)),
            (numbers, corrections),
            (np.arange(first, len(reached)), reached[first:]),
        )
        for panel, curve in zip(panels, curves, strict=True):
            panel.plot(*curve, label=f"{trial.strategy}, {trial.backbones}" if several else trial.strategy)
    for panel, (name, (across, up)) in zip(panels, plots.items(), strict=True):
        panel.set(xlabel=across, ylabel=up)
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small")
        panel.figure.savefig(folder / f"{name}.png", dpi=120)  # type: ignore[union-attr]
