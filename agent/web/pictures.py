"""Uploaded floor plans. Only their pixels are kept: no camera's location, and nothing that a browser could run."""

from __future__ import annotations

import io
import struct
import sys
import warnings
import zlib
from collections.abc import Iterator
from itertools import pairwise

import msgspec
import pypdfium2
from msgspec import Struct
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from wifiloc.positioning.errors import WifilocError

MAX_UPLOAD_BYTES = 25 << 20  # a 50-megapixel photo takes about 15 MB
MAX_UPLOAD_PIXELS = 64_000_000  # an A1 sheet at 200 dpi has half as many
MAX_DECODED_BYTES = 160_000_000  # with the rest of the work, this stays under 300 MB, which a small Pi can spare
WEBP_BYTES_A_PIXEL = 16  # its decoder keeps several copies
MAX_ASPECT = 100  # the longer side over the shorter; a corridor 300 m long stays within it
KEPT_SIDE_PIXELS = 3072  # 3 cm a pixel on a floor of 100 m, and light enough for a phone to pan
BAND_ROWS = 128  # of the kept picture, shrunk at a time
WEBP = {"quality": 85, "method": 2}  # thin walls and small print stay sharp, and packing is quick
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
PDF_HEADER_BYTES = 1024  # PDF readers look this far for the header


class Picture(Struct):
    webp: bytes
    size: tuple[int, int]
    pages: int = 1  # in the uploaded file


def reencode(upload: bytes, page: int = 1) -> Picture:
    """The picture or the PDF's page: upright, on white, and no larger than needed."""
    try:
        image, pages = _decode(upload), 1
    except UnidentifiedImageError:
        image, pages = _render(upload, page)
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, zlib.error) as error:
        raise WifilocError(f"the picture is damaged: {error}") from None
    image.save(output := io.BytesIO(), "WEBP", **WEBP)
    return Picture(output.getvalue(), image.size, pages)


def main() -> None:
    """`reencode` as a process of its own, which gives its memory back and can be stopped. See `uploads`."""
    try:
        sys.stdout.buffer.write(msgspec.msgpack.encode(reencode(sys.stdin.buffer.read(), int(sys.argv[1]))))
    except WifilocError as error:
        sys.exit(str(error))


def _render(pdf: bytes, number: int) -> tuple[Image.Image, int]:
    if b"%PDF-" not in pdf[:PDF_HEADER_BYTES]:
        raise WifilocError("that is no PDF, PNG, JPEG, WebP, GIF or BMP: convert it, or load a screenshot")
    try:
        document = pypdfium2.PdfDocument(pdf)
        if not 1 <= number <= len(document):
            raise WifilocError(f"the PDF has no page {number}")
        page = document[number - 1]
    except pypdfium2.PdfiumError as error:
        raise WifilocError(f"the PDF is damaged, or needs a password: {error}") from None
    _refuse_a_strip(*page.get_size())
    # Sides are rounded up, so half a pixel less keeps the longer one within the limit.
    return page.render(scale=(KEPT_SIDE_PIXELS - 0.5) / max(page.get_size())).to_pil(), len(document)


def _decode(upload: bytes) -> Image.Image:
    image = _open(upload)
    _refuse_a_strip(*image.size)
    factor = min(KEPT_SIDE_PIXELS / max(image.size), 1)
    width, height = (round(side * factor) for side in image.size)
    image.draft(None, (width, height))  # a JPEG can be decoded at a fraction of its size
    tops = [*range(0, height, BAND_ROWS), height]
    cuts = [round(top * image.height / height) for top in tops]
    bands = _png_bands(upload, image, cuts) if _can_stream(image) else _bands(image, cuts)
    kept = Image.new("RGB", (width, height), "white")
    for (top, bottom), band in zip(pairwise(tops), bands, strict=True):
        if band.mode.startswith("I"):  # 16-bit grey, which converting would clip to white
            band = band.point(lambda level: level / 256)
        # A palette picture would shrink by dropping pixels, and thin walls with them.
        small = band.convert("RGBA").resize((width, bottom - top))
        kept.paste(small, (0, top), small)
    kept.info = image.info
    image.close()
    return ImageOps.exif_transpose(kept)


def _open(upload: bytes) -> ImageFile:
    """Reads the header only."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(upload), formats=FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(MAX_UPLOAD_PIXELS) from None
    if image.width * image.height > MAX_UPLOAD_PIXELS:
        raise _too_large(MAX_UPLOAD_PIXELS)
    return image


def _bands(image: Image.Image, cuts: list[int]) -> Iterator[Image.Image]:
    """The rows between each two cuts, from a picture that is decoded whole."""
    bytes_a_pixel = WEBP_BYTES_A_PIXEL if image.format == "WEBP" else 1 if image.mode in ("1", "L", "P") else 4
    if image.width * image.height > (most := MAX_DECODED_BYTES // bytes_a_pixel):
        raise _too_large(most)
    return (image.crop((0, top, image.width, bottom)) for top, bottom in pairwise(cuts))


def _can_stream(image: ImageFile) -> bool:
    """Whether it is a colour PNG of the usual kind: 8 bits a channel, and not interlaced."""
    plain = image.format == "PNG" and not image.info.get("interlace")
    return plain and image.mode in ("RGB", "RGBA", "LA") and [tile[3] for tile in image.tile] == [image.mode]


def _png_bands(png: bytes, image: Image.Image, cuts: list[int]) -> Iterator[Image.Image]:
    """Like `_bands`, but decodes one at a time. Pillow cannot, and a scanned sheet would take 250 MB whole."""
    packed, start = bytearray(), len(b"\x89PNG\r\n\x1a\n")
    while start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        if kind == b"IDAT":
            packed += png[start + 8 : start + 8 + length]
        start += length + 12
    stream, rest = zlib.decompressobj(), bytes(packed)
    above = bytes(1 + image.width * len(image.mode))  # a row is a filter's number, then pixels relative to this row
    for top, bottom in pairwise(cuts):
        rows = bottom - top
        data, rest = above + stream.decompress(rest, rows * len(above)), stream.unconsumed_tail
        if len(data) < (rows + 1) * len(above):
            raise EOFError("it is cut short")
        band = Image.frombytes(image.mode, (image.width, rows + 1), zlib.compress(data, 0), "zip", image.mode)
        band.info = image.info  # it names the transparent colour, if there is one
        above = b"\0" + band.crop((0, rows, image.width, rows + 1)).tobytes()
        yield band.crop((0, 1, image.width, rows + 1))


def _refuse_a_strip(width: float, height: float) -> None:
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise WifilocError(f"the picture measures {width:,.0f} by {height:,.0f}, which is too thin for a floor plan")


def _too_large(most_pixels: int) -> WifilocError:
    return WifilocError(f"the picture has more than {most_pixels // 10**6} million pixels: scale it down")
