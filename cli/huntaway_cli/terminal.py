"""Keeps the escape codes in names and paths from the terminal, whichever command prints them."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast

from huntaway.text import for_terminal

# A progress bar begins each drawing with a return, and goes up to an outer bar in a write of its own.
_BAR = re.compile(r"\r|(?:\x1b\[A)+\Z")
_INNER_NEWLINE = re.compile(r"\n(?!\n*\Z)")


@contextlib.contextmanager
def escaped_output() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(cast(TextIO, _Escaping(sys.stdout, errors=False))),
        contextlib.redirect_stderr(cast(TextIO, _Escaping(sys.stderr, errors=True))),
    ):
        yield


class _Escaping:
    """The stream itself in all but `write`. Bytes written to its `buffer` pass untouched.

    Only the end of a write ends a line, so print a table a line at a time. On standard error, where
    libraries write paragraphs, the later lines are indented instead.
    """

    def __init__(self, stream: TextIO, errors: bool) -> None:
        self._stream, self._errors = stream, errors

    def write(self, text: str) -> int:
        kept = bar.end() if self._errors and (bar := _BAR.match(text)) else 0
        shown = _INNER_NEWLINE.sub("\n    " if self._errors else r"\\u000a", for_terminal(text[kept:]))
        self._stream.write(text[:kept] + shown)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
