"""Noticing that a track of motion may hold several objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track

# Tuned on the sample videos, and on footage of walkers and of a junction.
_LOOK_SECONDS = 0.125
# Things side by side make a silhouette with tall parts, and between them a waist that is lower than this.
_TALL, _WAIST = 0.7, 0.6
# Limbs make waists too, but briefly. Pairs of seconds with a waist, and their share of the time in view.
_PROOFS = (1.25, 0.1), (0.5, 0.8)
# A silhouette with a waist that spans this much of the frame needs no more proof.
_SPAN = 0.8


@dataclass
class _Tally:
    seen: float = 0
    waisted: float = 0


class Crowds:
    def __init__(self, first: Frame) -> None:
        self._looked = first.seconds
        self._tallies: WeakKeyDictionary[Track, _Tally] = WeakKeyDictionary()

    def mark(self, frame: Frame, tracks: Sequence[Track], outlines: Sequence[MatLike]) -> None:
        """Set `crowded` on tracks in plain view. `outlines` are of all that moves in `frame.small`."""
        if (elapsed := frame.seconds - self._looked) < _LOOK_SECONDS:
            return
        self._looked = frame.seconds
        for track in tracks:
            if track.confirmed and not track.crowded:
                tally = self._tallies.setdefault(track, _Tally())
                # Between snapshots, one look stands for no more than a moment.
                weight = min(elapsed, 3 * _LOOK_SECONDS)
                tally.seen += weight
                if _has_waist(frame.in_small(track.box), outlines):
                    tally.waisted += weight
                    track.crowded = track.box.width > _SPAN * frame.size[0] or any(
                        tally.waisted >= max(seconds, share * tally.seen) for seconds, share in _PROOFS
                    )


def _has_waist(box: Box, outlines: Sequence[MatLike]) -> bool:
    if not box.area:
        return False
    silhouette = np.zeros((box.height, box.width), np.uint8)
    cv2.drawContours(silhouette, outlines, -1, 1, cv2.FILLED, offset=(-box.x, -box.y))
    heights = silhouette.sum(axis=0)
    beside = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return bool(((heights < _WAIST * beside) & (beside > _TALL * heights.max())).any())
