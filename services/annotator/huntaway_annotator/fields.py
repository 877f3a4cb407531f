"""Reading and writing the kinds of field that many messages have."""

from collections.abc import Sized
from datetime import UTC, datetime

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from huntaway.errors import InvalidInput
from huntaway.names import check_text
from huntaway.store.period import Period

MAX_ITEMS = 1_000


def timestamp(time: datetime) -> Timestamp:
    converted = Timestamp()
    converted.FromDatetime(time)
    return converted


def moment(message: Message, field: str) -> datetime | None:
    """None if the field is unset."""
    time: Timestamp = getattr(message, field)
    try:
        return time.ToDatetime(UTC) if message.HasField(field) else None
    except (ValueError, OverflowError):
        raise InvalidInput(f"`{field}`, {time.seconds} seconds from 1970, is out of range.") from None


def period(request: Message) -> Period:
    return Period(moment(request, "since"), moment(request, "until"))


def person(name: str, field: str = "person") -> str:
    if not name.strip():
        raise InvalidInput(f"Say who is doing this, in `{field}`.")
    return check_text("person's name", name.strip())


def number(field: str, given: int, default: int, most: int = MAX_ITEMS) -> int:
    """A size or a length, for which 0 means the default."""
    if not 0 <= given <= most:
        raise InvalidInput(f"`{field}` is {given:,}; it must be from 0 to {most:,}.")
    return given or default


def check_count(what: str, items: Sized, most: int = MAX_ITEMS) -> None:
    if len(items) > most:
        raise InvalidInput(f"The call has {len(items):,} {what}; the limit is {most:,}.")
