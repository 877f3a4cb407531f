"""A span of time to filter by."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa


@dataclass(frozen=True)
class Period:
    """From `since`, and before `until`. Either end may be open."""

    since: datetime | None = None
    until: datetime | None = None

    def holds(self, time: sa.ColumnElement[datetime]) -> list[sa.ColumnElement[bool]]:
        return ([time >= self.since] if self.since else []) + ([time < self.until] if self.until else [])
