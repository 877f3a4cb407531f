"""An unnamed camera is called by its address, whose values may be passwords and so are never kept."""

import hashlib
import re

from huntaway.names import MAX_NAME_LENGTH

# Some cameras take the password in the path or the query, under any name.
_VALUE = re.compile(r"=[^&]*")
_ADDRESS = re.compile(r"(?:[\w.%-]+|\[[^\]]*\])(?::\d+)?(?:/\S*(?:=|\?\S)|\?\S*=)")
# Each tells two cameras of one name apart. An edge adds the number, and `key_of` the tag.
_NUMBER, _TAG = re.compile(r" \(\d+\)\Z"), re.compile(r" #[\da-f]{6}\Z")
_LONGEST_NAME = MAX_NAME_LENGTH - 8


def without_values(text: str) -> str:
    """A part of the query that has no name may be a token, or the rest of a password with an & in it."""
    first, *others = re.split(r"(?=[?&])", _VALUE.sub("=***", text))
    return first + "".join(part if "=" in part else f"{part[0]}***" for part in others)


def key_of(name: str) -> str:
    """What the server keeps of the name that an edge sends for a source.

    A recorder's channels differ only in their values, so a short hash takes the place of those.
    """
    address = _NUMBER.sub("", name)
    if _TAG.search(name) or not _ADDRESS.match(name) or without_values(address) == address:
        return name
    return f"{without_values(address)[:_LONGEST_NAME]} #{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def untagged(key: str) -> str:
    """For a key that hides values, what an edge that hides them itself calls the first such camera."""
    return _TAG.sub("", key) if "***" in key else key
