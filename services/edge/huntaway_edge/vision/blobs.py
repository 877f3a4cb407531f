"""Putting together the blobs of one object."""

from collections.abc import Sequence

from huntaway_edge.vision.boxes import Box


def joined(blobs: Sequence[Box]) -> list[Box]:
    """A blob that lies mostly within a larger one's box, or close by a much larger one, is part of it."""
    wholes: list[Box] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        index = next((i for i, whole in enumerate(wholes) if _is_part(blob, whole)), None)
        if index is None:
            wholes.append(blob)
        else:
            wholes[index] |= blob
    return wholes


def _is_part(blob: Box, whole: Box) -> bool:
    return blob.share_in(whole) > 0.5 or (blob.area < whole.area / 3 and blob.gap(whole) < whole.side / 12)
