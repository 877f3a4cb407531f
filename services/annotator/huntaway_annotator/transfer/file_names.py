"""Any text as the name of a file or folder on any system, and back."""

import re
from urllib.parse import unquote

from huntaway.client.folders import LABELS_FILE
from huntaway.folder_walk import SYSTEM_NAMES

MAX_BYTES = 255

_RESERVED = rf"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|{re.escape(LABELS_FILE)}$"
_UNSAFE = re.compile(
    rf'[<>:"/\\|?*\x00-\x1f]|%(?=[0-9a-f]{{2}})|[. ]$|^(?={SYSTEM_NAMES}|{_RESERVED}).', re.IGNORECASE
)


def escape(text: str) -> str:
    """Percent-encodes only what must be: `a/b` becomes `a%2Fb`, and `100% café` stays as it is."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


def unescape(name: str) -> str:
    """A name that `escape` cannot have made is somebody's own, and stays as it is."""
    text = unquote(name)
    return text if escape(text) == name else name
