"""Pictures that were uploaded and are not placed yet. The survey gets one only together with its placement."""

from __future__ import annotations

import asyncio

import msgspec

from wifiloc.agent.web.pictures import Picture
from wifiloc.agent.web.processes import run_main
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.floorplans import digest_of

KEPT_UPLOADS = 8  # each is under a few MB
CONVERSION_S = 120  # a small Pi needs about a minute for the largest picture; a PDF can take for ever


class Uploads:
    def __init__(self) -> None:
        self.pictures: dict[str, Picture] = {}  # by digest, oldest first
        self._converting = asyncio.Lock()  # one at a time, to bound the memory

    async def add(self, upload: bytes, page: int) -> str:
        """Returns the picture's digest."""
        try:
            async with self._converting, asyncio.timeout(CONVERSION_S):
                packed = await run_main("wifiloc.agent.web.pictures", str(page), what="the conversion", stdin=upload)
        except TimeoutError:
            raise WifilocError("the file takes too long to draw: load a screenshot of it") from None
        picture = msgspec.msgpack.decode(packed, type=Picture)
        self.pictures.pop(digest := digest_of(picture.webp), None)
        self.pictures = dict([*self.pictures.items(), (digest, picture)][-KEPT_UPLOADS:])
        return digest
