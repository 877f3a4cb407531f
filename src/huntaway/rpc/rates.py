"""How often a token may call."""

import time
from dataclasses import dataclass

from huntaway.errors import Throttled
from huntaway.rpc.callers import Caller
from huntaway.v1.tokens_pb2 import ROLE_ADMIN, ROLE_ANNOTATOR, ROLE_EDGE


@dataclass(frozen=True)
class Rate:
    per_second: float
    # How many calls can be saved up.
    burst: int


# On each replica. A whole fleet may share one edge token, and all of it returns at once after an outage.
RATES = {ROLE_EDGE: Rate(2_000, 10_000), ROLE_ANNOTATOR: Rate(200, 2_000), ROLE_ADMIN: Rate(200, 2_000)}


class Allowances:
    """A leaky bucket for each named token."""

    def __init__(self) -> None:
        # When each bucket will be empty, by `time.monotonic`.
        self._drained: dict[str, float] = {}

    def spend(self, caller: Caller) -> None:
        if rate := RATES.get(caller.role):
            now = time.monotonic()
            drained = max(self._drained.get(caller.digest, now), now) + 1 / rate.per_second
            if (drained - now) * rate.per_second > rate.burst:
                raise Throttled(
                    f"The token {caller.name!r} is past its limit of {rate.per_second:,g} calls a second. "
                    "Try again shortly."
                )
            self._drained[caller.digest] = drained
