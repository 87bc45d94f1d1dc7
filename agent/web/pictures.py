"""Uploaded floor plans. Only their pixels are kept: no camera's location, and nothing that a browser could run."""

from __future__ import annotations

import io
import warnings

from PIL import Image, ImageOps, UnidentifiedImageError

from wifiloc.positioning.errors import WifilocError

MAX_UPLOAD_BYTES = 25 << 20  # a 50-megapixel photo takes about 15 MB
MAX_UPLOAD_PIXELS = 64_000_000  # an A1 sheet at 200 dpi has half as many
KEPT_SIDE_PIXELS = 3072  # 3 cm a pixel on a floor of 100 m, and light enough for a phone to pan
WEBP = {"quality": 85, "method": 2}  # thin walls and small print stay sharp, and packing is quick
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")


def reencode(upload: bytes) -> tuple[bytes, tuple[int, int]]:
    """The picture as WebP, upright, on white and no larger than needed; and its size."""
    too_large = WifilocError(f"the picture has more than {MAX_UPLOAD_PIXELS // 10**6} million pixels: scale it down")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(io.BytesIO(upload), formats=FORMATS)
        if image.width * image.height > MAX_UPLOAD_PIXELS:
            raise too_large
        image = _shrunk(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise WifilocError("that is no PNG, JPEG, WebP, GIF or BMP; for a PDF or SVG, load a screenshot") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise WifilocError(f"the picture is damaged: {error}") from None
    sheet = Image.new("RGB", image.size, "white")
    sheet.paste(image, mask=image)
    output = io.BytesIO()
    sheet.save(output, "WEBP", **WEBP)
    return output.getvalue(), sheet.size


def _shrunk(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which converting would clip to white
        image = image.point(lambda level: level / 256)
    if image.mode not in ("RGB", "L", "CMYK"):  # a palette would shrink by dropping pixels, and thin walls with them
        image = image.convert("RGBA")
    image.thumbnail((KEPT_SIDE_PIXELS, KEPT_SIDE_PIXELS))
    return ImageOps.exif_transpose(image).convert("RGBA")
