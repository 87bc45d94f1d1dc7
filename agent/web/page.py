"""What the survey's page and the fleet's both serve: their files, the site and its plans, and a live stream."""

from __future__ import annotations

import asyncio
import logging
import mimetypes
import socket
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from importlib.resources import files
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from wifiloc.agent.web import access, view
from wifiloc.agent.web.requests import OnFloor
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store

log = logging.getLogger(__name__)
# aiohttp would log a malformed request with its first line, which holds the token.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

T = TypeVar("T")
Route = tuple[str, str, Handler]  # the method, and the path after the token

MAX_REQUEST_BYTES = 16 << 10  # three names of the longest, however they are escaped
MAX_PAGES = 64  # open at once; a link that dropped holds its place until the kernel gives up on it


class Page(ABC):
    def __init__(self, site: Site, index: str) -> None:
        self._site = site
        self._files = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
        self._files[""] = self._files[index]
        self._added_floors: list[OnFloor] = []
        self._view: tuple[object, bytes] = None, b""
        self._viewing = asyncio.Lock()
        self._streams = 0

    @abstractmethod
    def events(self) -> AsyncGenerator[object]:
        """What one open page is sent, as JSON."""

    def routes(self) -> list[Route]:
        """Any that a page has beyond the common ones."""
        return []

    @asynccontextmanager
    async def served(self, listener: socket.socket, token: str, host: str) -> AsyncIterator[None]:
        app = web.Application(middlewares=[access.guard(token, host), _refusals], client_max_size=MAX_REQUEST_BYTES)
        app.on_response_prepare.append(access.add_headers)
        app.router.add_get(f"/{token}", self._add_slash)
        for method, path, handler in (
            *self.routes(),
            ("GET", "live", self._follow),
            ("GET", "site", self._show_site),
            ("GET", "pictures/{digest}", self._show_picture),
            ("GET", "{file:[^/]*}", self._show_file),
        ):
            app.router.add_route(method, f"/{token}/{path}", handler)
        # Streams never end by themselves, so there is no use in waiting for them.
        runner = web.AppRunner(app, logger=log, access_log=None, auto_decompress=False, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()

    def _view_key(self) -> object:
        """It differs whenever the site's view may."""
        return view.stamp(self._site)

    async def _picture(self, digest: str) -> bytes | None:
        return await self._with_store(partial(floorplans.picture, digest=digest))

    async def _add_slash(self, request: web.Request) -> web.StreamResponse:
        raise web.HTTPFound(f"{request.path}/")

    async def _show_file(self, request: web.Request) -> web.StreamResponse:
        if (name := request.match_info["file"]) not in self._files:
            raise web.HTTPNotFound
        kind = mimetypes.guess_type(name)[0] or "text/html"
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        if self._streams >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"The page is open {MAX_PAGES} times already.")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        self._streams += 1
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                async with aclosing(self.events()) as events:
                    async for event in events:
                        await response.write(b"data: " + msgspec.json.encode(event) + b"\n\n")
        finally:
            self._streams -= 1
        return response

    async def _show_site(self, request: web.Request) -> web.StreamResponse:
        async with self._viewing:
            if self._view[0] != (key := self._view_key()):
                self._view = key, await asyncio.to_thread(view.view_json, self._site, self._added_floors)
        response = web.json_response(body=self._view[1])
        response.enable_compression()
        return response

    async def _show_picture(self, request: web.Request) -> web.StreamResponse:
        if not (image := await self._picture(request.match_info["digest"])):
            raise web.HTTPNotFound
        return web.Response(body=image, content_type=floorplans.PICTURE_TYPE)

    async def _with_store(self, action: Callable[[Store], T], *, create: bool = False) -> T:
        def act() -> T:
            with Store.open(self._site, create=create) as store:
                return action(store)

        return await asyncio.to_thread(act)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (WifilocError, OSError, msgspec.DecodeError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
