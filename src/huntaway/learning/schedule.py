"""The loop's schedule: when to take a snapshot of the pool, draw candidates, refit and release.

The selector, the trainer and `simulate` all ask here, so that what is simulated is what runs.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from huntaway.learning.pool import LABELS_PER_SHORTLIST
from huntaway.learning.projection import LABELS_TO_WEIGH

# Tuned on splits of the pools of `birds`, `vehicles` and `signs`.
_GROWTH, _MOST_GROWTH = 1.3, 2_000
# Labels that were imported are embedded one by one. Meanwhile, releases come no more often than this.
SECONDS_BETWEEN_PARTIAL_FITS = 3


class Counts(NamedTuple):
    """How far a task has come."""

    embedded: int  # samples, with those that have gone since
    labels: int
    erasures: int = 0


def snapshot_due(then: Counts | None, now: Counts) -> bool:
    """Whether to draw a new shortlist, and fit the teacher's projection and the student's basis to it."""
    if then is None:
        return now.embedded > 0
    enough = min(then.embedded * _GROWTH, then.embedded + _MOST_GROWTH)
    return (
        (now.embedded > then.embedded and now.embedded >= enough)
        or now.labels >= max(LABELS_TO_WEIGH, 2 * then.labels)
        or now.erasures != then.erasures
    )


def draw_due(then: Counts | None, now: Counts) -> bool:
    """Whether to draw the candidates for batches again. `then` is None if the snapshot has had no draw."""
    return (
        then is None
        or (now.embedded, now.erasures) != (then.embedded, then.erasures)
        or abs(now.labels - then.labels) >= LABELS_PER_SHORTLIST
    )


class Fit(NamedTuple):
    """What a student was fitted to."""

    revision: int  # of the task's labels, classes and settings
    labels: int  # those that had an embedding


class State(Enum):
    RESUMED = auto()  # a snapshot that is no news if the labels have a release already, as after a restart
    NEW = auto()  # a snapshot from which no release has been made
    PARTIAL = auto()  # released, but without some labels that wait for their embeddings
    RELEASED = auto()


@dataclass(frozen=True)
class Refits:
    """Where the refits on one snapshot stand."""

    state: State
    fit: Fit | None = None
    # At the last search for missing embeddings: how many there were, and the time in seconds.
    embedded: int = 0
    searched: float = -SECONDS_BETWEEN_PARTIAL_FITS

    def refit_due(self, revision: int, embedded: int, seconds: float) -> bool:
        return self.fit is None or self.fit.revision != revision or self.search_due(embedded, seconds)

    def search_due(self, embedded: int, seconds: float) -> bool:
        """Whether to look for the embeddings of the labels that were left out."""
        rested = seconds >= self.searched + SECONDS_BETWEEN_PARTIAL_FITS
        return self.state is State.PARTIAL and embedded != self.embedded and rested

    def release_due(self, fit: Fit, newest: Fit | None) -> bool:
        """`newest` is the store's newest release's, which another trainer may have made."""
        return self.state is State.NEW or fit not in (self.fit, newest)

    def after(self, fit: Fit, labels: int, embedded: int, seconds: float) -> "Refits":
        """Once the fit has a release. `labels` counts those without an embedding too."""
        state = State.PARTIAL if labels > fit.labels else State.RELEASED
        if self.search_due(embedded, seconds):
            return Refits(state, fit, embedded, seconds)
        return Refits(state, fit, self.embedded, self.searched)
