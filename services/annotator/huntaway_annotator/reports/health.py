"""What is amiss with a task's stored files and models, in sentences for `status`."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from huntaway.store.database import Connection, now
from huntaway.store.files.blobs import Blobs
from huntaway.store.models import deep_trainings, release_states, releases, shared_backbones
from huntaway.store.models.release_states import ReleaseState
from huntaway.store.pool import unembedded

_PAST_DAMAGE_IS_SHOWN_FOR = timedelta(days=1)
_LIFT_THE_PIN = "Lift its pin, or pin a newer release."


def embedding_backlog(connection: Connection, task: str) -> int:
    """With the shared backbones, and the tuned ones of the live release and of a training on trial."""
    trainings = releases.live_training(connection, task), deep_trainings.under_way(connection, task)
    tuned = [each.space for each in trainings if each and each.space]
    return unembedded.count(connection, task, [*_shared_spaces(connection), *tuned])


def warnings(connection: Connection, blobs: Blobs, task: str) -> Iterator[str]:
    if shortage := blobs.shortage():
        yield shortage
    if count := unembedded.count_unreadable(connection, task, _shared_spaces(connection)):
        yield f"Samples left out until their images can be read, as they are missing or damaged: {count:,}."
    state, kept = release_states.get(connection, task), releases.every_kept(connection, task)
    yield from _damage(state, kept)
    outdated = deep_trainings.outdated_networks(connection, task)
    for release in kept:
        if release.number in state.served and release.backbone in outdated:
            remedy = _retraining(connection, outdated[release.backbone])
            yield (
                f"The network of release {release.number} has learnt from samples or labels that were since "
                f"removed. {_LIFT_THE_PIN if _is_pinned(state, release.number) else remedy}"
            )


def _damage(state: ReleaseState, kept: Sequence[releases.Kept]) -> Iterator[str]:
    since, past = now() - _PAST_DAMAGE_IS_SHOWN_FOR, ""
    for each in kept:
        if each.damaged and each.number in state.served:
            pinned = _is_pinned(state, each.number)
            remedy = _LIFT_THE_PIN if pinned else "The next release that is let through replaces it."
            yield f"Release {each.number} has a damaged file, so edges cannot fetch it. {remedy}"
        elif each.damage_found and each.damage_found > since:
            mended = "A new release took its place" if each.damaged else "It was rebuilt"
            past = f"A file of release {each.number} was damaged. {mended}, but check the disk."
    if past:
        yield past


def _retraining(connection: Connection, outdated: deep_trainings.Training) -> str:
    successor = deep_trainings.successor(connection, outdated)
    if successor is None or successor.state in deep_trainings.UNDER_WAY:
        return "A deep training without them is pending."
    return "Newer releases are without them: approve one, if none is let through."


def _is_pinned(state: ReleaseState, number: int) -> bool:
    return any(pin.release == number for pin in state.pins.values())


def _shared_spaces(connection: Connection) -> list[str]:
    return [each.space for each in shared_backbones.every(connection)]
