"""Keeps the escape codes in names and paths from the terminal, whichever command prints them."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast

from huntaway.text import for_terminal

# A progress bar begins each drawing with a return, and goes up to an outer bar in a write of its own.
_BAR = re.compile(r"\r|(?:\x1b\[A)+\Z")


@contextlib.contextmanager
def escaped_output() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(cast(TextIO, _Escaping(sys.stdout, bars=False))),
        contextlib.redirect_stderr(cast(TextIO, _Escaping(sys.stderr, bars=True))),
    ):
        yield


class _Escaping:
    """The stream itself in all but `write`. Bytes written to its `buffer` pass untouched."""

    def __init__(self, stream: TextIO, bars: bool) -> None:
        self._stream, self._bars = stream, bars

    def write(self, text: str) -> int:
        kept = bar.end() if self._bars and (bar := _BAR.match(text)) else 0
        self._stream.write(text[:kept] + for_terminal(text[kept:]))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
