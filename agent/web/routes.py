"""The page's files and requests. Whatever touches the disk runs in a thread, so that positions keep flowing."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import Callable
from contextlib import aclosing, suppress
from importlib.resources import files
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from wifiloc.agent.web import access, requests, view
from wifiloc.agent.web.pictures import MAX_UPLOAD_BYTES, reencode
from wifiloc.agent.web.state import Live
from wifiloc.agent.web.surveyor import Surveyor
from wifiloc.agent.web.training import Trainer, run_command
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store

T = TypeVar("T")

MAX_REQUEST_BYTES = 16 << 10  # three names of the longest, however they are escaped
MAX_PAGES = 64  # open at once; a link that dropped holds its place until the kernel gives up on it
LOOK_S = 1.0  # between looks for changes that other commands made
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"


class Routes:
    def __init__(self, site: Site, live: Live, surveyor: Surveyor, trainer: Trainer) -> None:
        self._site, self._live, self._surveyor, self._trainer = site, live, surveyor, trainer
        self._files = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
        self._stamp = view.stamp(site)
        self._view: tuple[object, bytes] = None, b""
        self._viewing, self._decoding, self._reporting = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self._framing = asyncio.Lock()  # a visit must not start with coordinates that a new scale is changing

    def application(self, token: str, host: str) -> web.Application:
        app = web.Application(middlewares=[access.guard(token, host), _refusals], client_max_size=MAX_REQUEST_BYTES)
        app.on_response_prepare.append(access.add_headers)
        app.router.add_get(f"/{token}", self._add_slash)
        for method, path, handler in (
            ("GET", "live", self._follow),
            ("GET", "site", self._show_site),
            ("GET", "report", self._report),
            ("GET", "pictures/{digest}", self._show_picture),
            ("GET", "{file:[^/]*}", self._show_file),
            ("POST", "next", self._next_cell),
            ("POST", "visit", self._start_visit),
            ("POST", "stop", self._stop_visit),
            ("POST", "undo", self._undo_visit),
            ("POST", "train", self._train),
            ("POST", "plan", self._add_plan),
            ("POST", "remove-plan", self._remove_plan),
            ("POST", "scale", self._set_scale),
            ("POST", "line-up", self._line_up),
        ):
            app.router.add_route(method, f"/{token}/{path}", handler)
        return app

    async def watch_site(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            # A visit writes at every scan, and says itself when it is over.
            if self._live.pages and not self._surveyor.task and self._stamp != (stamp := view.stamp(self._site)):
                self._stamp = stamp
                self._live.site_changed()

    async def _add_slash(self, request: web.Request) -> web.StreamResponse:
        raise web.HTTPFound(f"{request.path}/")

    async def _show_file(self, request: web.Request) -> web.StreamResponse:
        if (name := request.match_info["file"] or "index.html") not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[name], content_type=mimetypes.guess_type(name)[0], charset="utf-8")

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        if len(self._live.pages) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"The page is open {MAX_PAGES} times already.")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            async with aclosing(self._live.follow()) as states:
                async for state in states:
                    await response.write(b"data: " + msgspec.json.encode(state) + b"\n\n")
        return response

    async def _show_site(self, request: web.Request) -> web.StreamResponse:
        async with self._viewing:
            if self._view[0] != (now := (view.stamp(self._site), self._live.state.site)):
                self._view = now, await asyncio.to_thread(view.view_json, self._site)
        response = web.json_response(body=self._view[1])
        response.enable_compression()
        return response

    async def _show_picture(self, request: web.Request) -> web.StreamResponse:
        if not (image := await self._with_store(lambda store: floorplans.picture(store, request.match_info["digest"]))):
            raise web.HTTPNotFound
        return web.Response(body=image, content_type=floorplans.PICTURE_TYPE)

    async def _report(self, request: web.Request) -> web.StreamResponse:
        async with self._reporting:
            html, _ = await run_command(self._site, "report")
        return web.Response(body=html, content_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})

    async def _next_cell(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.OnFloor)
        cell = await self._with_store(lambda store: self._surveyor.next_cell(store, ask.place, ask.floor))
        return web.json_response(cell and cell.name)

    async def _start_visit(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.StartVisit)
        async with self._framing:
            self._surveyor.start(await self._with_store(ask.cell, create=True))
        return web.Response(status=204)

    async def _stop_visit(self, request: web.Request) -> web.StreamResponse:
        await self._surveyor.stop()
        return self._changed()

    async def _undo_visit(self, request: web.Request) -> web.StreamResponse:
        await self._surveyor.undo((await _read(request, requests.Undo)).visit)
        return self._changed()

    async def _train(self, request: web.Request) -> web.StreamResponse:
        self._trainer.train(asked=True)
        return self._changed()

    async def _add_plan(self, request: web.Request) -> web.StreamResponse:
        ask = msgspec.convert(dict(request.query), requests.OnFloor, strict=False)
        upload = await _body(request.clone(client_max_size=MAX_UPLOAD_BYTES))
        async with self._decoding:
            image, size = await asyncio.to_thread(reencode, upload)
        await self._with_store(lambda store: floorplans.add_plan(store, ask.place, ask.floor, image, size), create=True)
        return self._changed()

    async def _remove_plan(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.OnFloor)
        await self._with_store(lambda store: floorplans.remove_plan(store, ask.place, ask.floor))
        return self._changed()

    async def _set_scale(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.SetScale)
        async with self._framing:
            self._surveyor.refuse_if_busy()
            await self._with_store(ask.apply)
        if ask.move_cells:
            self._trainer.train()
        return self._changed()

    async def _line_up(self, request: web.Request) -> web.StreamResponse:
        await self._with_store((await _read(request, requests.LineUp)).apply)
        return self._changed()

    def _changed(self) -> web.Response:
        self._live.site_changed()
        return web.Response(status=204)

    async def _with_store(self, action: Callable[[Store], T], *, create: bool = False) -> T:
        def act() -> T:
            with Store.open(self._site, create=create) as store:
                return action(store)

        return await asyncio.to_thread(act)


async def _body(request: web.Request) -> bytes:
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
    return await request.read()


async def _read(request: web.Request, kind: type[T]) -> T:
    return msgspec.json.decode(await _body(request), type=kind)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (WifilocError, OSError, msgspec.DecodeError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
