"""The one place that decodes images, so that people, models and exports all see the same picture."""

import contextlib
import io
from collections.abc import Iterator

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from huntaway.errors import InvalidInput

Pixels = NDArray[np.uint8]
"""An upright sRGB image: (height, width, 3)."""

MAX_BYTES = 100 * 2**20
MAX_PIXELS = 120_000_000
PREVIEW_SIDE = 640
JPEG_QUALITY = 92
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .gif .bmp .tif .tiff .webp .avif .heic .heif .pgm .ppm .pbm .pnm".split()  # noqa: SIM905
)
# Pillow reads many more, some by running other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF", "PPM")

pillow_heif.register_heif_opener()
# MAX_PIXELS takes the place of Pillow's own limit, which warns below it.
Image.MAX_IMAGE_PIXELS = None


def decode(data: bytes, longest_side: int | None = None) -> Pixels:
    """Decode an image file, shrunk if need be to fit `longest_side`. Transparency becomes white."""
    with _opened(data) as image:
        return _pixels(image, longest_side)


def encode_jpeg(pixels: Pixels) -> bytes:
    output = io.BytesIO()
    Image.fromarray(pixels).save(output, "JPEG", quality=JPEG_QUALITY)
    return output.getvalue()


def preview(data: bytes) -> bytes:
    """The small, plain JPEG that people and models are shown: the file itself, if it is one already."""
    with _opened(data) as image:
        plain = (
            image.format == "JPEG"
            and image.mode == "RGB"
            and max(image.size) <= PREVIEW_SIDE
            and not image.info.keys() & {"exif", "xmp", "icc_profile"}
        )
        pixels = _pixels(image, PREVIEW_SIDE)
    return data if plain else encode_jpeg(pixels)


def square(pixels: Pixels, side: int) -> Pixels:
    """Stretch the whole image to a square, as every backbone is given it."""
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC))


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    if not data:
        raise InvalidInput("The file is empty.")
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"The file has {len(data) >> 20} MB; the limit is {MAX_BYTES >> 20} MB.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InvalidInput(
                    f"The image has {image.width} x {image.height} pixels; the limit is {MAX_PIXELS:,}."
                )
            yield image
    except UnidentifiedImageError:
        raise InvalidInput("The file is not an image, or its header is damaged.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InvalidInput(f"The image is damaged or cut short ({error}).") from None


def _pixels(image: Image.Image, longest_side: int | None) -> Pixels:
    if longest_side:
        image.draft(None, (longest_side, longest_side))
    profile = image.info.get("icc_profile")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if longest_side:
        image.thumbnail((longest_side, longest_side), Image.Resampling.BICUBIC)
    if profile:
        # Browsers, too, ignore a profile that is broken or doesn't fit the image.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return np.asarray(image.convert("RGB"))
