"""Names that come out the same whenever they are worked out again."""

import hashlib


def digest(*parts: object) -> str:
    """32 hexadecimal digits: safe as an id or a file name, whatever the parts hold."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
