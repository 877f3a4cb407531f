"""Finding the image that a person's spreadsheet means by a path."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from huntaway import images

Parts = tuple[str, ...]

# No folder is nested deeper, and a longer cell is not a path.
_MAX_PARTS = 64


class PathIndex:
    """People write a path from any folder above or below the imported one, with either slash, in any letter
    case, and sometimes without its suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole: defaultdict[Parts, list[str]] = defaultdict(list)
        self._endings: defaultdict[Parts, list[str]] = defaultdict(list)
        for path in sorted(paths):
            *folders, name = _parts(path)
            for parts in ((*folders, name), (*folders, name.rpartition(".")[0])):
                self._whole[parts].append(path)
                for start in range(1, len(parts)):
                    self._endings[parts[start:]].append(path)

    def find(self, written: str) -> list[str]:
        """The images that fit best: none, one, or several if it is ambiguous."""
        parts = _parts(written)
        longer = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        found = self._whole.get(parts) or self._endings.get(parts) or next(filter(None, longer), [])
        # Some systems tell a.jpg from A.jpg.
        return [written] if len(found) == 2 and written in found else found


def names_an_image(written: str) -> bool:
    return "." + written.rpartition(".")[2].lower() in images.SUFFIXES


def _parts(path: str) -> Parts:
    folded = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    return tuple(part.strip() for part in folded.split("/") if part not in ("", "."))[-_MAX_PARTS:]
