"""Names that come out the same whenever they are worked out again."""

import hashlib
import threading
from collections import OrderedDict

_FILES_REMEMBERED = 100_000


def digest(*parts: object) -> str:
    """32 hexadecimal digits: safe as an id or a file name, whatever the parts hold."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Copies:
    """Notices when one run of an edge meets the same content in two places."""

    def __init__(self) -> None:
        self._first_places: OrderedDict[int, int] = OrderedDict()
        self._lock = threading.Lock()

    def is_copy(self, content: object, place: object) -> bool:
        with self._lock:
            first = self._first_places.setdefault(hash(content), hash(place))
            if len(self._first_places) > _FILES_REMEMBERED:
                self._first_places.popitem(last=False)
        return first != hash(place)
