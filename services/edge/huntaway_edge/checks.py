"""Refusing bad input before anything has started."""

from collections.abc import Mapping, Sequence
from typing import Any

from huntaway_edge import settings
from huntaway_edge.sources.catalogue import open_sources


def check_inputs(sources: Sequence[str], source_flags: Mapping[str, Any]) -> None:
    """Raise a HuntawayError for what `huntaway edge` would refuse. A camera that is merely absent passes."""
    open_sources(settings.load(None, sources, {}, source_flags).sources)
