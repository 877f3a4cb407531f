"""Finding the image that a table means by a path.

Cameras give the same names to the files of every folder, so each folder that a row names has to fit.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from urllib.parse import unquote

from huntaway import images

Parts = tuple[str, ...]

# No folder is nested deeper, and a longer cell is not a path.
_MAX_PARTS = 64
# A row may name the station of a folder such as north/DCIM/100MEDIA.
_NEAR_FOLDERS = 3
_ABSOLUTE = re.compile(r"[/\\~]|[a-z][a-z\d+]*:[/\\]", re.IGNORECASE)
_WEB = re.compile(r"(?:https?|file)://[^?#]*", re.IGNORECASE)
# Label Studio puts random digits before the name of an upload, and serves other files by a query.
_UPLOAD = re.compile(r"/upload/(?:\d+/)?[\da-f]{8}-([^/]+)$")
_SERVED = "/data/local-files/?d="
# A name with a UUID or a hash in it means the same file in any folder.
_UNIQUE = re.compile(r"[\da-f]{32}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
# Every card and data set has folders with these names.
_COMMON = re.compile(r"dcim|\d{3}\w{5}|images?|imgs?|(?:cam|camera|card|sd)?[ _-]?\d{1,3}")
# And every camera counts its files so, as in IMG_0001.JPG.
_COUNTED = re.compile(r"\D{0,8}\d{1,8}(?: \(\d+\))?(?:\.\w+)?")


class PathIndex:
    """People write a path from any folder above or below the imported one, with either slash, in any letter
    case, and sometimes without its suffix."""

    def __init__(self, paths: Iterable[str], folder: str = "") -> None:
        """`paths` are relative to `folder`, which is as much of its own path as is known."""
        self._folder = _parts(folder)
        # What a row may write before an image's relative path.
        self._bases = {self._folder[start:] for start in range(len(self._folder))}
        self._whole: defaultdict[Parts, list[str]] = defaultdict(list)
        self._endings: defaultdict[Parts, list[str]] = defaultdict(list)
        # Whether `relocate` found a place that nothing tells from another camera's folder.
        self.may_have_moved = False
        self._by_place: dict[str, defaultdict[str, set[str]]] = {}
        self._folder_names = set(self._folder[-_NEAR_FOLDERS:])
        for path in sorted(paths):
            *folders, name = _split(path) or ("",)
            self._folder_names.update(folders)
            for each in {name, name.rpartition(".")[0] or name}:
                parts = (*folders, each)
                self._whole[parts].append(path)
                for start in range(1, len(parts)):
                    self._endings[parts[start:]].append(path)

    def is_folder(self, name: str) -> bool:
        return _folded(name) in self._folder_names

    def named(self, written: str) -> list[str]:
        """Some of the images that have this file's name, in whichever folder."""
        name = (_folded(_unquoted(written).replace("\\", "/").rpartition("/")[2].strip()),)
        return self._whole.get(name) or self._endings.get(name) or self._uploaded(written)

    def find(self, written: str, places: Sequence[str] = ()) -> list[str]:
        """The images that fit best: none, one, or several if it is ambiguous.

        `places` are folders that a file's bare name must lie in, at any depth.
        """
        if not self.named(written):
            return []
        parts = _parts(written)
        if places and len(parts) == 1:
            by_place = self._places(parts[0])
            return sorted(set.intersection(*(by_place.get(_folded(each), set()) for each in places)))
        found = self._whole.get(parts) or self._below_base(parts) or self._endings.get(parts)
        if not found and parts and (_UNIQUE.search(parts[-1]) or _UPLOAD.search(written)):
            found = self.named(written)
        # Some systems tell a.jpg from A.jpg.
        return [written] if found and len(found) == 2 and written in found else found or []

    def relocate(self, rows: Collection[str]) -> str:
        """Find where the imported folder was when these paths were written, if it has moved since.

        `find` then takes that place for it. A relative path is no sign of a move, as it names another folder
        just as well. Nor are names that every camera gives: some telling name has to fit.
        """
        outside = []
        for written in rows:
            parts = _parts(written)
            if len(parts) > 1 and self._below_base(parts):
                return ""
            if len(parts) > 1 and not self.find(written):
                outside.append((parts, bool(_ABSOLUTE.match(written))))
        bases = {
            base: self._likeness(base)
            for parts, absolute in outside
            if (base := self._before_image(parts))
            and (absolute or self._folder == base[len(base) - len(self._folder) :])
        }
        best = max(bases.values(), default=-1)
        likeliest = [base for base, likeness in bases.items() if likeness == best]
        if best < 0:
            return ""
        base = min(likeliest, key=len)
        rests = [parts[len(base) :] for parts, _ in outside if parts[: len(base)] == base]
        alone = (best and len(likeliest) == 1) or len(rests) == len(outside)
        if alone and (best or any(_is_telling(rest) for rest in rests if rest in self._whole)):
            self._bases.add(base)
            return "/".join(base)
        self.may_have_moved = True
        return ""

    def _likeness(self, base: Parts) -> int:
        """How many telling names a folder shares with the imported one, or -1 if it is plainly another."""
        pairs = zip(reversed(base), reversed(self._folder), strict=False)
        shared = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        telling = sum(not _COMMON.fullmatch(name) for name in shared)
        theirs, ours = base[: len(base) - len(shared)], self._folder[: len(self._folder) - len(shared)]
        if not (theirs and ours):
            return telling
        numbered_apart = re.sub(r"\d+", "0", theirs[-1]) == re.sub(r"\d+", "0", ours[-1])
        # One lies within the other, or they lie side by side.
        related = ours[-1] in theirs or not set(ours[-2:-1]).isdisjoint(theirs[-2:])
        return -1 if numbered_apart or (related and not telling) else telling

    def _below_base(self, parts: Parts) -> list[str]:
        rests = (parts[start:] for start in range(1, len(parts)) if parts[:start] in self._bases)
        return next(filter(None, map(self._whole.get, rests)), [])

    def _before_image(self, parts: Parts) -> Parts:
        return next((parts[:start] for start in range(1, len(parts)) if parts[start:] in self._whole), ())

    def _places(self, name: str) -> dict[str, set[str]]:
        """The images with this name, by each folder that they lie in."""
        if name not in self._by_place:
            self._by_place[name] = defaultdict(set)
            for path in self._whole.get((name,), []) + self._endings.get((name,), []):
                for folder in self._folder[-_NEAR_FOLDERS:] + _split(path)[:-1]:
                    self._by_place[name][folder].add(path)
        return self._by_place[name]

    def _uploaded(self, written: str) -> list[str]:
        upload = _UPLOAD.search(written)
        return self._by_upload_name.get(_folded(unquote(upload[1])), []) if upload else []

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        """An upload's name loses its spaces and most punctuation."""
        found: defaultdict[str, list[str]] = defaultdict(list)
        for parts, paths in self._whole.items():
            found[re.sub(r"[^-\w.]", "", parts[-1].replace(" ", "_"))] += paths
        return found


def names_an_image(written: str) -> bool:
    return "." + written.rpartition(".")[2].lower() in images.SUFFIXES


def has_folder(written: str) -> bool:
    return "/" in written or "\\" in written


def _is_telling(path: Parts) -> bool:
    return not (_COUNTED.fullmatch(path[-1]) and all(map(_COMMON.fullmatch, path[:-1])))


def _parts(written: str) -> Parts:
    return _split(_unquoted(written))


def _unquoted(written: str) -> str:
    if _SERVED in written:
        return unquote(written.partition(_SERVED)[2])
    return unquote(web[0]) if "://" in written and (web := _WEB.match(written)) else written


def _split(path: str) -> Parts:
    parts = _folded(path).replace("\\", "/").split("/")
    return tuple([part.strip() for part in parts if part not in ("", ".", "..")][-_MAX_PARTS:])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("\N{NO-BREAK SPACE}", " ")
