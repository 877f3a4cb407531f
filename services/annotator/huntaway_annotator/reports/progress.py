"""Answering "is it good, and have I done enough?"."""

from collections.abc import Sequence

from huntaway.learning.audits import LABELS_NEEDED
from huntaway.store.database import Connection
from huntaway.store.models import releases
from huntaway.v1.release_pb2 import Accuracy, Release

# An interval wider than this cannot show whether accuracy has levelled off.
_TELLING_WIDTH = 0.2
# Accuracy has levelled off if the last third of the corrections gained less than a point.
_EARLIER_SHARE = 2 / 3
_WORTHWHILE_GAIN = 0.01
_HISTORY_LENGTH = 200


def history(connection: Connection, task: str) -> list[Release]:
    found = releases.thinned_history(connection, task, _HISTORY_LENGTH)
    for release in found:
        release.ClearField("classes")
        release.ClearField("recalls")
    return found


def summary(accuracy: Accuracy | None, past: Sequence[Release]) -> str:
    """`accuracy` is the live release's, and `past` is its `history`."""
    if accuracy is None or not past:
        return "There is no model yet. Review a first batch, and name at least two classes."
    if accuracy.audit_labels < LABELS_NEEDED:
        return (
            f"There are too few audit labels to know how good it is: {accuracy.audit_labels} of the "
            f"{LABELS_NEEDED} needed. Keep reviewing; audit samples are mixed into the batches."
        )
    measured = (
        f"It is right about {accuracy.estimate:.0%} of the time ({accuracy.low:.0%} to {accuracy.high:.0%})."
    )
    return f"{measured} {_trend(accuracy, past)}"


def _trend(accuracy: Accuracy, past: Sequence[Release]) -> str:
    corrections = past[-1].corrections
    earlier = [
        release
        for release in past
        if release.corrections < _EARLIER_SHARE * corrections
        and release.accuracy.audit_labels >= LABELS_NEEDED
    ]
    if accuracy.high - accuracy.low > _TELLING_WIDTH:
        return "It takes more audit labels to tell whether it is still improving."
    if not earlier:
        return "It is too early to tell whether it is still improving."
    before, since = earlier[-1].accuracy.estimate, corrections - earlier[-1].corrections
    if before > accuracy.high:
        return f"That is down from {before:.0%}. Second look, in the library, may find wrong labels."
    if accuracy.estimate - before >= _WORTHWHILE_GAIN:
        return f"That is up from {before:.0%} over the last {since:,} corrections, so more should still help."
    return f"The last {since:,} corrections gained less than a point. If that is good enough, you can stop."
