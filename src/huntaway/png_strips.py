"""Decoding a PNG a few rows at a time. Pillow decodes it whole, which a small file can make very costly."""

import struct
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFile

_HEADER = struct.Struct(">24xBB2xB")  # bits in a sample, colour type, interlacing
_SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # in a pixel, by colour type
# By bytes in a pixel, a mode in which Pillow undoes PNG's filters and changes nothing else. The last two keep
# only the high bytes, which is all that Pillow ever shows of them, and on which the low ones have no effect.
_AS_BYTES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA", 6: "RGB;16B", 8: "RGBA;16B"}
_PIECE_BYTES = 2**16


def can_read(image: Image.Image, data: bytes) -> bool:
    return image.format == "PNG" and data[12:16] == b"IHDR" and not _HEADER.unpack_from(data)[2]


def strips(image: ImageFile.ImageFile, data: bytes, rows: int) -> Iterator[Image.Image]:
    """`image` is `data`, opened and not loaded. Each strip has its mode, palette and transparency."""
    depth, colour_type, _ = _HEADER.unpack_from(data)
    bits = depth * _SAMPLES[colour_type]
    row_bytes, pixel_bytes = (image.width * bits + 7) // 8, max(bits // 8, 1)
    lanes = _AS_BYTES[pixel_bytes]
    pieces, inflater = _compressed(data), zlib.decompressobj()
    above = bytes(row_bytes)
    for top in range(0, image.height, rows):
        count = min(rows, image.height - top)
        # Each row starts with its filter, which may refer to the row above. So that goes first, unfiltered.
        filtered, wanted = bytearray(b"\0" + above), (count + 1) * (row_bytes + 1)
        while len(filtered) < wanted:
            piece = inflater.unconsumed_tail or next(pieces, b"")
            more = inflater.decompress(piece, wanted - len(filtered))
            if not more and (inflater.eof or not piece):
                raise EOFError("its rows end early")
            filtered += more
        size = row_bytes // pixel_bytes, count + 1
        plain = Image.frombytes(
            lanes.partition(";")[0], size, zlib.compress(filtered, 0), "zip", lanes
        ).tobytes()
        if lanes.endswith("16B"):
            plain = np.frombuffer(plain, np.uint8).repeat(2).tobytes()
        above = plain[-row_bytes:]
        strip = Image.frombytes(
            image.mode, (image.width, count), plain[row_bytes:], "raw", image.tile[0].args
        )
        strip.info = dict(image.info)
        if image.mode == "P" and image.palette:
            strip.putpalette(image.palette)
        yield strip


def _compressed(data: bytes) -> Iterator[memoryview]:
    place = 8
    while place + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, place)
        if kind == b"IDAT":
            body = memoryview(data)[place + 8 : place + 8 + length]
            yield from (body[start : start + _PIECE_BYTES] for start in range(0, len(body), _PIECE_BYTES))
        place += length + 12
