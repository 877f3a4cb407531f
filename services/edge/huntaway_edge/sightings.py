"""What the edge says of one object."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from huntaway.v1 import common_pb2, ingest_pb2
from huntaway_edge.releases.model import Opinion
from huntaway_edge.vision.boxes import Box


@dataclass(frozen=True)
class Sighting:
    id: str
    task: str
    source: str
    time: datetime
    start: float
    end: float
    box: Box | None
    opinion: Opinion
    path: str | None = None  # of the image or video file

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "task": self.task,
            "source": self.source,
            "time": self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "start": round(self.start, 3),
            "end": round(self.end, 3),
            "box": asdict(self.box) if self.box else None,
            "class_id": self.opinion.class_id,
            "label": self.opinion.label,
            "confidence": round(self.opinion.confidence, 4),
            "release": self.opinion.release,
        } | ({"path": self.path} if self.path else {})

    def as_message(self) -> ingest_pb2.Sighting:
        message = ingest_pb2.Sighting(
            id=self.id,
            task=self.task,
            source=self.source,
            start=self.start,
            end=self.end,
            box=box_message(self.box),
            class_id=self.opinion.class_id,
            confidence=self.opinion.confidence,
            release=self.opinion.release,
            path=self.path or "",
        )
        message.time.FromDatetime(self.time)
        return message


def box_message(box: Box | None) -> common_pb2.Box | None:
    return common_pb2.Box(**asdict(box)) if box else None
