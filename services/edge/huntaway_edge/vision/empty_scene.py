"""The scene behind an object that is in view from the first frame, as it is when a camera has a trigger."""

from collections.abc import Iterable

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.changes import NEIGHBOURS, compare
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.outlines import Cause, cause_of

# What has left is looked for only among this many of the largest changes.
_MOST_OUTLINES = 20
# When more of the picture than this has changed, the camera has moved or the video has cut.
_NEW_SCENE_SHARE = 0.6


def empty_scene(first: Frame, later: Iterable[Frame]) -> MatLike:
    """As `first.small`, with the ground that `later` frames show wherever something has left."""
    scene = first.small
    nowhere = np.zeros(scene.shape[:2], np.uint8)
    for frame in later:
        if frame.size != first.size or (change := compare(scene, frame.small)).share > _NEW_SCENE_SHARE:
            break
        mask = cv2.morphologyEx(change.mask, cv2.MORPH_CLOSE, NEIGHBOURS)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        largest = sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_OUTLINES]
        if left := [each for each in largest if cause_of(each, frame.small, change, nowhere) is Cause.GHOST]:
            uncovered = cv2.drawContours(nowhere.copy(), left, -1, 255, cv2.FILLED)
            uncovered = cv2.dilate(uncovered, NEIGHBOURS, iterations=3)
            in_first_light = compare(frame.small, scene, uncovered).expected
            scene = cv2.copyTo(in_first_light, uncovered, scene.copy())
    return scene
