"""What `huntaway releases` does with a source's detectors, and how commands describe them."""

import argparse
from collections.abc import Callable, Iterable
from datetime import UTC

from google.protobuf.message import Message

from huntaway.client import Client
from huntaway.errors import InvalidInput
from huntaway.v1 import release_pb2 as pb
from huntaway.v1.detectors_pb2 import SourceDetectors

_DOING = {
    pb.PHASE_COLLECTING: "collecting frames ({done} so far)",
    pb.PHASE_QUEUED: "a fit is about to begin",
    pb.PHASE_BOXING: "boxing frames ({done} of {total})",
    pb.PHASE_FITTING: "fitting ({share:.0%})",
}


def run(
    client: Client, arguments: argparse.Namespace, show: Callable[[Message, Iterable[str]], None]
) -> None:
    if getattr(arguments, "edge", ""):
        raise InvalidInput("A source has one edge, so --source takes no --edge.")
    source, detectors = client.fleet.source(arguments.source), client.detectors
    match arguments.action:
        case "pin":
            state = detectors.pin(source.id, arguments.release)
        case "rollback":
            state = detectors.roll_back(source.id, arguments.release)
        case "unpin":
            state = detectors.unpin(source.id)
        case "list" | None:
            for each in detectors.every():
                if each.state.source_id == source.id:
                    return show(each, history(each))
            raise InvalidInput(f"{source.name} has no detectors, as it was never started with --find.")
        case other:
            raise InvalidInput(f"`{other}` is for the task's releases, and takes no --source.")
    return show(state, [describe(state)])


def describe(state: pb.DetectorState) -> str:
    parts = [f"detector {state.live}" if state.live else "motion"]
    if state.pinned_by:
        parts.append(f"pinned by {state.pinned_by}")
    if doing := _DOING.get(state.phase):
        parts.append(doing.format(done=state.done, total=state.total, share=state.done / max(state.total, 1)))
    return f"{state.source} finds {', '.join(state.find)} with {', '.join(parts)}. {state.note}".strip()


def history(source: SourceDetectors) -> Iterable[str]:
    yield describe(source.state)
    if source.records:
        yield f"{'detector':>8}  {'made':<16}  {'frames':>6}  {'precision':>9}  {'recall':>6}  standing"
    for record in source.records:
        detector = record.detector
        notes = {
            "held" if record.verdict.reason else "passed": True,
            "live": detector.number == source.state.live,
            "pruned": not record.kept,
        }
        yield (
            f"{detector.number:>8}  {detector.created.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M}  "
            f"{detector.frames:>6}  {detector.precision:>9.0%}  {detector.recall:>6.0%}  "
            f"{', '.join(filter(notes.get, notes))}"
        )
