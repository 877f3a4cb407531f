"""From a source's stored frames to what its detector learns from and is judged on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from huntaway import images
from huntaway.errors import InvalidInput, NotFound
from huntaway.frame_boxes import CROP_MARGIN, from_messages
from huntaway.images import Pixels
from huntaway.learning.detection import corrections, labels
from huntaway.learning.detection.boxes import Boxes
from huntaway.learning.detection.corrections import Cutting
from huntaway.learning.detection.examples import Example
from huntaway.learning.detection.maps import SURE
from huntaway.store.detection.frames import Frame
from huntaway.store.detection.rejections import Rejection
from huntaway.store.files.blobs import Blobs
from huntaway_trainer.detection.pretrained import Names, boxes_in

log = logging.getLogger(__name__)

_MOST_RULINGS = 400
# Models that miss more of the objects that people have boxed than this would teach that they are background.
_MOST_MISSED = 0.5


@dataclass(frozen=True)
class TrainingSet:
    # By frame id: every frame with the best boxes that there are for it, and the ids of those that count.
    examples: Mapping[int, Example]
    learnt: Sequence[int]
    judged: Sequence[int]
    # False if an earlier detector may have learnt from some of `judged`.
    may_resume: bool
    cuttings: Sequence[Cutting]

    def to_learn(self) -> list[Example]:
        """With copies of some, on which the crops that are not objects have been put back."""
        own, cuttings = [self.examples[each] for each in self.learnt], list(self.cuttings)
        copies = []
        for example in own[::2] if cuttings else ():
            copies.append(corrections.with_cuttings(example, cuttings))
            cuttings.append(cuttings.pop(0))
        return copies + own

    def kinds_seen(self) -> list[int]:
        """That of each sure box."""
        every = sum((self.examples[each].boxes for each in (*self.learnt, *self.judged)), Boxes())
        return list(every.kinds[every.scores >= SURE].tolist())


def assemble(
    blobs: Blobs,
    frames: Sequence[Frame],
    rejections: Sequence[Rejection],
    names: Names | None,
    find: Sequence[str],
) -> TrainingSet:
    """`names` is None if the pretrained detector cannot be had. Then only people's boxes count."""
    pictures = {each.id: pixels for each in frames if (pixels := picture(blobs, each.image)) is not None}
    frames = [each for each in frames if each.id in pictures]
    cuttings = list(_cuttings(blobs, rejections, frames[-1])) if frames else []
    rulings, examples, drawn, missed = [each.ruling for each in cuttings], {}, 0, 0
    for frame, boxes in zip(frames, _automatic(frames, names), strict=True):
        examples[frame.id] = example = Example(pictures[frame.id], boxes)
        if frame.corrected is not None:
            theirs = from_messages(frame.corrected, find)
            drawn, missed = drawn + len(theirs), missed + len(corrections.uncovered(theirs, boxes))
            removed = from_messages(frame.removed or (), find)
            rulings += corrections.rulings_of(replace(example, boxes=theirs), removed)
            # They said nothing of a name that was added since.
            later = np.array([find[kind] not in (frame.corrected_for or ()) for kind in boxes.kinds], bool)
            examples[frame.id] = replace(example, boxes=theirs + corrections.uncovered(boxes[later], theirs))
    for frame in frames:
        if frame.corrected is None:
            examples[frame.id] = corrections.overruled(examples[frame.id], rulings[-_MOST_RULINGS:])
    reliable = names if missed <= _MOST_MISSED * drawn else None
    trusted = [each for each in frames if _is_trusted(each, reliable, find)]
    with_objects = [each for each in trusted if (examples[each.id].boxes.scores >= SURE).any()]
    judged = [each.id for each in trusted if each.held_out]
    if not (usual := any(each.held_out for each in with_objects)):
        judged += [each.id for each in with_objects[1::6]]
    learnt = [each.id for each in trusted if each.id not in judged]
    return TrainingSet(examples, learnt, judged, usual, cuttings)


def picture(blobs: Blobs, digest: str) -> Pixels | None:
    """One lost file must not keep a source from being taught."""
    try:
        return images.decode(blobs.get(digest))
    except (NotFound, InvalidInput) as error:
        log.warning("A picture is left out. %s", error)
        return None


def _automatic(frames: Sequence[Frame], names: Names | None) -> list[Boxes]:
    """The pretrained detector's boxes, and for a name that it does not know, whatever else moves."""
    known = names and names.any_known
    found = labels.mended(
        [
            boxes_in(each.pretrained, names) if names and known and each.pretrained else Boxes()
            for each in frames
        ]
    )
    if names and not names.unknown:
        return found
    kind = names.find.index(names.unknown[0]) if names else 0
    moving = (from_messages(each.motion or (), [""]) for each in frames)
    return [
        boxes + corrections.uncovered(replace(others, kinds=others.kinds + kind), boxes)
        for boxes, others in zip(found, moving, strict=True)
    ]


def _is_trusted(frame: Frame, names: Names | None, find: Sequence[str]) -> bool:
    """Whether its boxes are of all its objects, so that the rest can be taught as background."""
    if set(find) <= set(frame.corrected_for or ()):
        return True
    return names is not None and len(names.unknown) <= (frame.motion is not None)


def _cuttings(blobs: Blobs, rejections: Sequence[Rejection], newest: Frame) -> Iterator[Cutting]:
    size = np.array([newest.source_width, newest.source_height] * 2, np.float32)
    for _, preview, x, y, width, height in rejections:
        box = np.array([x, y, x + width, y + height], np.float32)
        margins = np.array([-1, -1, 1, 1], np.float32) * CROP_MARGIN * (width * height) ** 0.5
        # One that is not within the frame is from before a change of resolution.
        if (box >= 0).all() and (box <= size).all() and (pixels := picture(blobs, preview)) is not None:
            yield Cutting(pixels, (np.rint(box + margins) / size).clip(0, 1), box / size)
