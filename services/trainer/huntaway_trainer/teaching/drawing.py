"""A decision tree as an SVG file, growing from left to right, with each branch's examples on it."""

import base64
import re
from collections.abc import Callable, Mapping
from xml.sax.saxutils import escape

from huntaway import images
from huntaway.learning.arrays import Flags, Ints
from huntaway.learning.teaching.trees import EXAMPLES_PER_BRANCH, Node

_SIDE, _GAP, _FORK, _MARGIN, _HEADING, _LETTER, _LEAST_WIDTH = 72, 2, 36, 20, 84, 10, 760
_ROW, _STRIP = _SIDE + 12, EXAMPLES_PER_BRANCH * (_SIDE + _GAP) - _GAP
_LONGEST_NOTE = 20
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def draw(
    tree: Node,
    names: Mapping[int, str],
    picture: Callable[[int], images.Pixels],
    ends: Ints,
    agreed: Flags,
) -> bytes:
    """`picture` gives a row's image. `ends` and `agreed` have each held-out sample's leaf and outcome."""
    leaves, parts, rights = tree.leaves(), [], [_LEAST_WIDTH]

    def place(node: Node, left: int) -> float:
        """Draw all that follows the node, from `left` on. Returns the height of the node's middle."""
        if not node.branches:
            number, name = leaves.index(node), names[node.answer]
            middle, own = _HEADING + (number + 0.5) * _ROW, agreed[ends == number]
            parts.append(_text(left + 10, middle - 3, name, 'font-size="16" font-weight="bold"'))
            parts.append(
                _text(left + 10, middle + 15, f"agrees on {own.sum():,} of {len(own):,}", 'fill="#555"')
            )
            rights.append(left + _LETTER * max(len(name), _LONGEST_NOTE) + _MARGIN)
            return middle
        middles = [place(branch, left + _FORK + _STRIP) for branch in node.branches]
        middle = sum(middles) / 2
        for branch, height in zip(node.branches, middles, strict=True):
            line = f"M{left} {middle}h{_FORK / 2}V{height}h{_FORK / 2}"
            parts.append(f'<path d="{line}" fill="none" stroke="#555" stroke-width="1.5"/>')
            for number, row in enumerate(branch.examples.tolist()):
                parts.append(_image(left + _FORK + number * (_SIDE + _GAP), height - _SIDE / 2, picture(row)))
        return middle

    root = place(tree, _MARGIN)
    width, height = max(rights), _HEADING + len(leaves) * _ROW + _MARGIN
    title = (
        f"This tree agrees with the model on {agreed.mean():.1%} of {len(agreed):,} images "
        "that it did not learn from"
    )
    how = "Start at the dot. At each fork, an image goes to the examples that the model finds it more like."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            _text(_MARGIN, 34, title, 'font-size="17"'),
            _text(_MARGIN, 58, how, 'fill="#555"'),
            f'<circle cx="{_MARGIN}" cy="{root}" r="5" fill="#555"/>',
            *parts,
            "</svg>\n",
        ]
    ).encode()


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(_NOT_XML.sub("?", text))}</text>'


def _image(x: float, y: float, pixels: images.Pixels) -> str:
    data = base64.b64encode(images.encode_jpeg(images.square(pixels, _SIDE))).decode()
    return f'<image x="{x}" y="{y}" width="{_SIDE}" height="{_SIDE}" href="data:image/jpeg;base64,{data}"/>'
