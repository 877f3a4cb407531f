import json
import logging

import pytest

from huntaway import logs, text

SCOTLAND, ENGLAND = (
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in code) + "\U000e007f"
    for code in ("gbsct", "gbeng")
)


@pytest.mark.parametrize("unseen", "\u200b\u200c\u200d\u200e\u202e\u2060\ufeff\xad\ufe0f\u3164\U000e0041")
def test_an_invisible_character_makes_no_other_name(unseen):
    assert text.tidy(f"{unseen}red {unseen} fo{unseen}x{unseen}") == "red fox"
    assert text.spelling(f"狐{unseen}") == "狐"


def test_characters_that_shape_a_name_stay():
    for name in ("👩\u200d🔬", "سنگ\u200cپشت", "❤\ufe0f", SCOTLAND):
        assert text.tidy(name) == name
    assert text.spelling(SCOTLAND) != text.spelling(ENGLAND)


def test_escaped_json_holds_the_same_values():
    name = "a\x9b2J\u202e\x7fé"
    shown = text.for_terminal(json.dumps(name, ensure_ascii=False))
    assert shown.isprintable()
    assert json.loads(shown) == name


def test_a_name_in_a_log_neither_clears_the_screen_nor_passes_for_another_entry():
    record = logging.makeLogRecord({"msg": "%s is down.", "args": ("gate\x1b[2J\r\n12:00 up: all is well",)})
    line = logs.TextLines("edge").format(record)
    assert line.endswith(" edge: gate\\u001b[2J\\u000d\n    12:00 up: all is well is down.")
