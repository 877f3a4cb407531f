import io
import struct
import subprocess
import sys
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


def test_a_png_is_the_same_in_strips_as_whole(monkeypatch):
    files = [path.read_bytes() for path in dataset("formats/pngsuite").glob("[!x]*.png")]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    files += [saved(gradient().crop((0, 0, 99, 50)), kind, exif=exif) for kind in ("PNG", "TIFF", "WEBP")]
    whole = [images.decode(each) for each in files]
    monkeypatch.setattr(images, "_LARGE_PIXELS", 0)
    monkeypatch.setattr(images, "_STRIP_PIXELS", 100)
    assert len(files) > 100
    assert [
        number for number, each in enumerate(files) if not np.array_equal(images.decode(each), whole[number])
    ] == []
    with pytest.raises(InvalidInput, match="cut short"):
        images.decode(saved(gradient(), "PNG")[:-200])


def test_a_small_file_of_many_pixels_takes_little_memory(tmp_path):
    (tmp_path / "blank.png").write_bytes(saved(Image.new("LA", (6000, 6000)), "PNG", compress_level=1))
    program = """if True:
        import re, sys
        from huntaway import images
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
        before = peak()
        pixels = images.decode(open(sys.argv[1], "rb").read(), 640)
        print(*pixels.shape, pixels.min(), peak() - before)
    """
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "blank.png"])
    *picture, megabytes = map(int, output.split())
    assert picture == [640, 640, 3, 255] and megabytes < 100  # Whole, it has 137.


def test_a_small_file_that_can_only_be_decoded_at_great_cost_is_refused():
    with pytest.raises(InvalidInput, match="4200 x 4200 pixels, and would take 269 MB"):
        images.preview(saved(Image.new("L", (4200, 4200)), "WEBP", lossless=True, method=0, quality=0))
