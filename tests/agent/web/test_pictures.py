import io
import random
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import pytest
from PIL import Image, ImageChops

from wifiloc.agent.web.pictures import FORMATS, KEPT_SIDE_PIXELS, reencode
from wifiloc.positioning.errors import WifilocError


def decoded(upload, page=1):
    kept = reencode(upload, page)
    opened = Image.open(io.BytesIO(kept.webp))
    assert (opened.format, opened.size) == ("WEBP", kept.size)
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
    assert b"<script>" not in reencode(upload).webp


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


@pytest.mark.parametrize("size", [(60_000, 1), (1, 400)])
def test_a_strip_is_refused(picture, size):
    with pytest.raises(WifilocError, match="too thin for a floor plan"):
        reencode(picture(size, mode="L"))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_a_png_that_is_decoded_in_bands_has_the_same_pixels(mode):
    image = Image.effect_mandelbrot((300, 700), (-2, -1.5, 1, 1.5), 50).convert(mode)
    image.save(png := io.BytesIO(), "PNG")
    image.convert("RGB").save(bmp := io.BytesIO(), "BMP")
    assert ImageChops.difference(decoded(png.getvalue()), decoded(bmp.getvalue())).getbbox() is None


def test_the_largest_png_takes_under_200_mb():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    side, packer = 7990, zlib.compressobj(1)
    rows = b"".join(packer.compress(b"\0" + b"\xff" * 4 * side) for _ in range(side)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    program = "from wifiloc.agent.web.pictures import main; main(); exit(open('/proc/self/status').read())"
    done = subprocess.run([sys.executable, "-c", program, "1"], input=png, capture_output=True)
    assert b"WEBP" in done.stdout
    assert int(done.stderr.partition(b"VmHWM:")[2].split()[0]) < 200_000


def test_a_picture_that_names_the_pdf_it_was_made_from_is_a_picture(picture):
    assert decoded(picture((40, 20), "JPEG", comment="from %PDF-1.4")).size == (40, 20)


def test_each_page_of_a_pdf_is_drawn_at_full_size():
    pages = [Image.new("L", (400, 200), 0), Image.new("L", (100, 200), 200)]
    pages[0].save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=pages[1:])
    assert reencode(pdf.getvalue()).pages == 2
    second = decoded(pdf.getvalue(), 2)
    assert second.size == (KEPT_SIDE_PIXELS // 2, KEPT_SIDE_PIXELS)
    assert second.getpixel((500, 500)) == pytest.approx((200,) * 3, abs=3)
    with pytest.raises(WifilocError, match="no page 3"):
        reencode(pdf.getvalue(), 3)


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
