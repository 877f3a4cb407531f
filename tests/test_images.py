import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from huntaway import images
from huntaway.errors import InvalidInput
from tests.support import dataset


def saved(image, kind, **options):
    output = io.BytesIO()
    image.save(output, kind, **options)
    return output.getvalue()


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


def gradient():
    return Image.merge("RGB", [Image.linear_gradient("L").rotate(angle) for angle in (0, 90, 180)])


@pytest.mark.parametrize("series", ["Landscape", "Portrait"])
def test_every_exif_orientation_comes_upright(series):
    paths = sorted(dataset("formats/exif_orientation").glob(f"{series}_*.jpg"))
    upright, *others = (images.decode(path.read_bytes(), 100) for path in paths)
    assert len(others) == 8
    assert all(difference(each, upright) < 5 for each in others)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("hopper_orientation_6.webp", "hopper.bmp"),
        ("hopper.avif", "hopper.bmp"),
        ("hopper.gif", "hopper.bmp"),
        ("pil_sample_cmyk.jpg", "pil_sample_rgb.jpg"),
    ],
)
def test_one_picture_has_the_same_tones_in_every_format(name, reference):
    a, b = (images.decode((dataset("formats/pillow") / each).read_bytes()) for each in (name, reference))
    assert difference(a, b) < 12


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_rotated_photo_is_turned_once_in_every_format(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = gradient().transpose(Image.Transpose.ROTATE_90)
    assert difference(images.decode(saved(sideways, kind, exif=exif.tobytes())), np.asarray(gradient())) < 5


def test_a_photo_with_an_odd_exif_tag_is_still_turned():
    # Orientation 6, and text where the resolution's unit should be a number.
    tags = struct.pack("<HHHIHHHHI4sI", 2, 0x0112, 3, 1, 6, 0, 0x0128, 2, 4, b"dpi", 0)
    photo = saved(Image.new("RGB", (4, 2)), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert images.decode(photo).shape == (4, 2, 3)


def test_opaque_pngs_match_another_decoder():
    compared = 0
    for path in dataset("formats/pngsuite").glob("*.png"):
        if not Image.open(path).has_transparency_data:
            other = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            assert difference(images.decode(path.read_bytes()), other) < 1, path
            compared += 1
    assert compared > 100


def test_sixteen_bit_grey_is_scaled_and_transparency_is_white():
    grey = Image.fromarray(np.full((2, 2), 0x8000, np.uint16))
    assert (images.decode(saved(grey, "PNG")) == 0x80).all()
    assert (images.decode(saved(Image.new("RGBA", (2, 2)), "PNG")) == 255).all()


def test_an_image_past_the_pixel_limit_is_refused_from_its_header():
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InvalidInput, match="20000 x 20000 pixels; the limit is 120,000,000"):
        images.decode(bytes(data))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_file_cut_short_anywhere_is_refused(kind):
    data = saved(gradient(), kind)
    for length in (0, 10, 40, len(data) // 2, len(data) * 9 // 10):
        assert images.capture_time(data[:length]) is None
        with pytest.raises(InvalidInput):
            images.preview(data[:length])


def test_a_preview_is_small_and_carries_no_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "a camera"
    preview = Image.open(
        io.BytesIO(images.preview(saved(gradient().resize((1_280, 400)), "JPEG", exif=exif)))
    )
    assert (preview.size, dict(preview.getexif())) == ((640, 200), {})


def test_a_plain_file_is_portable_as_it_is_and_different_files_stay_different():
    plain = saved(gradient(), "JPEG")
    assert images.portable(plain) == (plain, ".jpg")
    (a, suffix), (b, _) = (images.portable(saved(gradient(), kind)) for kind in ("BMP", "TIFF"))
    assert (a != b, suffix) == (True, ".png")
    assert (images.decode(a) == np.asarray(gradient())).all()
