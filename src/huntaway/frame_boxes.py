"""What edges and the server must read alike about whole frames: their limits and their boxes."""

from collections.abc import Sequence

import numpy as np

from huntaway.errors import InvalidInput
from huntaway.learning.detection.boxes import Boxes
from huntaway.learning.detection.maps import SURE
from huntaway.names import check_name
from huntaway.v1.common_pb2 import FrameBox

# The pretrained detector looks at no more than this.
FRAME_SIDE = 1333
# How many a source's first detector learns from, if they can be had.
FIRST_FRAMES = 30
MOST_BOXES, _MOST_NAMES = 500, 20
# The context around an object in its sample, as a share of its size.
CROP_MARGIN = 0.12
_SMALLEST_SIDE = 1 / FRAME_SIDE


def check_names(find: Sequence[str]) -> None:
    if not 1 <= len(find) <= _MOST_NAMES:
        raise InvalidInput(f"A source finds from 1 to {_MOST_NAMES} kinds of thing, not {len(find):,}.")
    if len({check_name("name to find", each).casefold() for each in find}) < len(find):
        raise InvalidInput(f"A name is given twice in {', '.join(find)}.")


def check(boxes: Sequence[FrameBox], names: Sequence[str]) -> None:
    if len(boxes) > MOST_BOXES:
        raise InvalidInput(f"The frame has {len(boxes):,} boxes; the limit is {MOST_BOXES}.")
    for box in boxes:
        sides = (box.left, box.right), (box.top, box.bottom)
        if not all(0 <= low < high <= 1 for low, high in sides):
            raise InvalidInput(
                f"The box from ({box.left:g}, {box.top:g}) to ({box.right:g}, {box.bottom:g}) is empty or "
                "outside the frame. Give its sides as fractions of the frame, from 0 to 1."
            )
        if box.kind not in names:
            raise InvalidInput(f"A box is of the kind {box.kind!r}, but the source finds {', '.join(names)}.")


def corners_of(box: FrameBox) -> tuple[float, float, float, float]:
    return box.left, box.top, box.right, box.bottom


def from_messages(messages: Sequence[FrameBox], names: Sequence[str]) -> Boxes:
    """Those whose kinds are among the names."""
    known = [each for each in messages if each.kind in names]
    return Boxes(
        np.array([corners_of(each) for each in known], np.float32).reshape(-1, 4),
        np.array([names.index(each.kind) for each in known], np.int64),
        np.array([SURE / 2 if each.doubtful else 1 for each in known], np.float32),
    )


def as_messages(boxes: Boxes, names: Sequence[str]) -> list[FrameBox]:
    """The parts of them that are in the frame."""
    rows = zip(boxes.corners.clip(0, 1).tolist(), boxes.kinds.tolist(), boxes.scores.tolist(), strict=True)
    return [
        FrameBox(left=left, top=top, right=right, bottom=bottom, kind=names[kind], doubtful=score < SURE)
        for (left, top, right, bottom), kind, score in rows
        if min(right - left, bottom - top) >= _SMALLEST_SIDE
    ][:MOST_BOXES]
