"""Labelled footage, and scores against it. A table's columns are frame, id, left, top, width, height."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import motmetrics
import numpy as np

from huntaway.learning.detection.boxes import areas, intersections, overlaps
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.routes import Layout, Route

FIND = {"PETS09-S2L1": "person", "DETRAC-40852": "car,bus,truck", "TUD-Campus": "person"}
# The same on every clip.
LINES = {"west": [(0.35, 0.3), (0.35, 1)], "east": [(0.65, 0.3), (0.65, 1)], "middle": [(0, 0.5), (1, 0.5)]}


def read(path):
    return np.loadtxt(path, delimiter=",", ndmin=2).reshape(-1, 10)[:, :6]


def corners(table):
    return np.hstack([table[:, -4:-2], table[:, -4:-2] + table[:, -2:]])


@dataclass(frozen=True)
class Clip:
    folder: Path

    @property
    def video(self):
        return self.folder / "video.mp4"

    @property
    def find(self):
        return FIND[self.folder.name]

    @property
    def truth(self):
        return read(self.folder / "gt.txt")

    def idf1(self, found, first=1):
        """From that frame on."""
        truth, found = (self._scored(each[each[:, 0] >= first]) for each in (self.truth, found))
        matches = motmetrics.MOTAccumulator()
        for frame in np.union1d(truth[:, 0], found[:, 0]):
            wanted, given = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
            fits = overlaps(corners(wanted), corners(given))
            distances = np.where(fits >= 0.5, 1 - fits, np.nan)
            matches.update(wanted[:, 1].astype(int), given[:, 1].astype(int), distances, int(frame))
        return motmetrics.metrics.create().compute(matches, metrics=["idf1"]).idf1.item()

    def crossings(self, size, rate):
        """The true counts, by line and direction, under the edge's rule for dithering."""
        counts, truth = Counter(), self.truth
        for each in np.unique(truth[:, 1]):
            route = Route(Layout({}, LINES, size))
            for frame, _, *box in sorted(truth[truth[:, 1] == each].tolist()):
                route.extend(Box(*map(round, box)), frame / rate)
            counts.update((crossing.line, crossing.direction) for crossing in route.crossings(final=True))
        return counts

    def _scored(self, table):
        if not (self.folder / "ignore.txt").exists():
            return table
        ignored = corners(np.loadtxt(self.folder / "ignore.txt", delimiter=",", ndmin=2))
        return table[intersections(corners(table), ignored).sum(axis=1) < areas(corners(table)) / 2]
