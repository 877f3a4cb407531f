"""People's text: comparing it as they see it, and showing it without letting a terminal obey it."""

import re
import unicodedata

# Unicode's default ignorable code points, and the blank Braille cell.
_INVISIBLE = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800"
    r"\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff]"
)
# Invisible tags tell Scotland's flag from England's.
_FLAG = r"\U0001f3f4[\U000e0020-\U000e007f]+"
# Joiners and selectors shape emoji, and the letters of Persian, Indic and other scripts.
_SHAPING = r"[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_STRAY = re.compile(rf"({_FLAG}|(?!{_INVISIBLE})[^\0-\u05ff\s]{_SHAPING}+)|{_INVISIBLE}")
_UNSEEN = re.compile(f"({_FLAG})|{_INVISIBLE}")
# Control characters but tab and newline, those that reorder a line, and halves of characters.
_OBEYED = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def tidy(name: str) -> str:
    """With single spaces, composed accents, and no invisible character that does nothing."""
    return " ".join(unicodedata.normalize("NFC", _STRAY.sub(r"\1", name)).split())


def spelling(name: str) -> str:
    """The same for names that differ only in letter case, spacing or invisible characters."""
    return tidy(_UNSEEN.sub(r"\1", name)).casefold()


def for_terminal(text: str) -> str:
    """With what a terminal would obey written out. The notation is JSON's, so JSON stays valid."""
    return _OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
