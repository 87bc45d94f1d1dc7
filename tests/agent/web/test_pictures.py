import io
import random
import struct
import zlib
from contextlib import suppress

import pytest
from PIL import Image

from wifiloc.agent.web.pictures import FORMATS, KEPT_SIDE_PIXELS, reencode
from wifiloc.positioning.errors import WifilocError


def decoded(upload):
    image, size = reencode(upload)
    opened = Image.open(io.BytesIO(image))
    assert (opened.format, opened.size) == ("WEBP", size)
    return opened


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "grey"),
    [
        ("PNG", "RGBA", (0, 0, 0, 0), 255),
        ("PNG", "LA", (0, 0), 255),
        ("PNG", "I;16", 0x8000, 128),
        ("PNG", "1", 0, 0),
        ("JPEG", "CMYK", (0, 0, 0, 127), 128),
        ("GIF", "L", 60, 60),
        ("BMP", "RGB", (90, 90, 90), 90),
    ],
)
def test_a_plan_looks_the_same_however_it_was_saved(picture, kind, mode, colour, grey):
    assert decoded(picture((40, 20), kind, mode, colour)).getpixel((5, 5)) == pytest.approx((grey,) * 3, abs=3)


def test_a_photo_is_turned_upright_and_loses_its_metadata(picture):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a camera's name"
    upload = picture((40, 20), "JPEG", exif=exif) + b"<script>"
    assert decoded(upload).size == (20, 40)
    assert not decoded(upload).getexif()
    assert b"<script>" not in reencode(upload)[0]


def test_a_large_plan_shrinks_and_keeps_its_thin_walls():
    image = Image.new("P", (2 * KEPT_SIDE_PIXELS, 64), "white")
    image.paste(image.palette.getcolor((0, 0, 0)), (100, 0, 101, 64))
    image.save(file := io.BytesIO(), "PNG")
    small = decoded(file.getvalue())
    assert small.size == (KEPT_SIDE_PIXELS, 32)
    assert small.convert("L").getextrema()[0] < 190


@pytest.mark.parametrize("side", [8_100, 10_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(picture, side):
    png = picture((8, 8))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(WifilocError, match="million pixels"):
        reencode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_picture_gives_a_picture_or_a_message(picture, kind):
    whole, chance = picture((30, 20), kind), random.Random(0)
    with pytest.raises(WifilocError):
        reencode(whole[: len(whole) // 2])
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        with suppress(WifilocError):
            decoded(bytes(damaged))
