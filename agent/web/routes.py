"""The survey page's requests. Whatever touches the disk runs in a thread, so that positions keep flowing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from functools import partial
from typing import TypeVar

import msgspec
from aiohttp import web

from wifiloc.agent.web import access, requests, view
from wifiloc.agent.web.page import Page, Route
from wifiloc.agent.web.pictures import MAX_UPLOAD_BYTES
from wifiloc.agent.web.processes import run_command
from wifiloc.agent.web.state import Live
from wifiloc.agent.web.surveyor import Surveyor
from wifiloc.agent.web.training import Trainer
from wifiloc.agent.web.uploads import Uploads
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store

T = TypeVar("T")

LOOK_S = 1.0  # between looks for changes that other commands made
EDITS: dict[str, type[requests.PageRequest]] = {
    "edit-cell": requests.EditCell,
    "remove-cell": requests.RemoveCell,
    "undo": requests.Undo,
    "rescale": requests.Rescale,
    "remove-plan": requests.RemovePlan,
}


class Routes(Page):
    def __init__(self, site: Site, live: Live, surveyor: Surveyor, trainer: Trainer) -> None:
        super().__init__(site, "index.html")
        self._live, self._surveyor, self._trainer = live, surveyor, trainer
        self._stamp = view.stamp(site)
        self._uploads = Uploads()
        self._reporting = asyncio.Lock()
        self._editing = asyncio.Lock()  # a visit must not start in a cell that an edit is changing

    def routes(self) -> list[Route]:
        return [
            ("GET", "report", self._report),
            ("POST", "next", self._next_cell),
            ("POST", "visit", partial(self._start_visit, requests.NewCell)),
            ("POST", "revisit", partial(self._start_visit, requests.OnCell)),
            ("POST", "building", self._resume_visit),
            ("POST", "stop", self._stop_visit),
            ("POST", "train", self._train),
            ("POST", "add-floor", self._add_floor),
            ("POST", "number-floor", self._number_floor),
            ("POST", "upload", self._upload),
            ("POST", "try-plan", self._try_plan),
            ("POST", "plan", self._save_plan),
            *(("POST", path, partial(self._apply, kind)) for path, kind in EDITS.items()),
        ]

    def events(self) -> AsyncGenerator[object]:
        return self._live.follow()

    async def watch_site(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            # A visit writes at every scan, and says itself when it is over.
            if self._live.pages and not self._surveyor.task and self._stamp != (stamp := view.stamp(self._site)):
                self._stamp = stamp
                self._live.site_changed()

    def _view_key(self) -> object:
        return view.stamp(self._site), self._live.state.site

    async def _picture(self, digest: str) -> bytes | None:
        upload = self._uploads.pictures.get(digest)
        return upload.webp if upload else await super()._picture(digest)

    async def _report(self, request: web.Request) -> web.StreamResponse:
        async with self._reporting:
            html = await run_command(self._site, "report")
        return web.Response(body=html, content_type="text/html", headers=access.STYLED_ONLY)

    async def _next_cell(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.OnFloor)
        cell = await self._with_store(partial(self._surveyor.next_cell, place=ask.place, floor=ask.floor))
        return _json(cell)

    async def _start_visit(
        self, kind: type[requests.NewCell | requests.OnCell], request: web.Request
    ) -> web.StreamResponse:
        ask = await _read(request, kind)
        async with self._editing:
            self._surveyor.start(await self._with_store(ask.apply, create=True))
        return _json(None)

    async def _resume_visit(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.NameBuilding)
        async with self._editing:
            return _json(await self._surveyor.resume(ask.place))

    async def _stop_visit(self, request: web.Request) -> web.StreamResponse:
        await self._surveyor.stop()
        return _json(None)

    async def _train(self, request: web.Request) -> web.StreamResponse:
        self._trainer.train(asked=True)
        return _json(None)

    async def _add_floor(self, request: web.Request) -> web.StreamResponse:
        floor = await self._with_store((await _read(request, requests.AddFloor)).apply, create=True)
        self._added_floors.append(floor)
        self._live.site_changed()
        return _json(floor)

    async def _number_floor(self, request: web.Request) -> web.StreamResponse:
        floor = await self._edit((await _read(request, requests.NumberFloor)).apply)
        others = [one for one in self._added_floors if (one.place, one.floor) != (floor.place, None)]
        self._added_floors = [*others, floor]
        return _json(floor)

    async def _upload(self, request: web.Request) -> web.StreamResponse:
        page = msgspec.convert(request.query.get("page", 1), int, strict=False)
        digest = await self._uploads.add(await _body(request.clone(client_max_size=MAX_UPLOAD_BYTES)), page)
        picture = self._uploads.pictures[digest]
        return _json({"picture": digest, "width": picture.size[0], "height": picture.size[1], "pages": picture.pages})

    async def _try_plan(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.PlacePlan)
        upload = self._uploads.pictures.get(ask.picture)
        return _json(await self._with_store(partial(ask.placed, upload=upload), create=True))

    async def _save_plan(self, request: web.Request) -> web.StreamResponse:
        ask = await _read(request, requests.PlacePlan)
        await self._edit(partial(ask.save, upload=self._uploads.pictures.get(ask.picture)))
        return _json(None)

    async def _apply(self, kind: type[requests.PageRequest], request: web.Request) -> web.StreamResponse:
        return _json(await self._edit((await _read(request, kind)).apply))

    async def _edit(self, change: Callable[[Store], T]) -> T:
        """Changes the survey in one transaction, and trains again if that has outdated the model."""

        def edit(store: Store) -> tuple[T, bool]:
            with store.writing(outdates_model=False):
                revision = store.revision
                return change(store), store.revision != revision

        async with self._editing:
            self._surveyor.refuse_if_busy()
            result, outdated = await self._with_store(edit, create=True)
        self._live.change(visit=None)
        self._live.site_changed()
        if outdated:
            self._trainer.train()
        return result


def _json(value: object) -> web.Response:
    return web.json_response(body=msgspec.json.encode(value))


async def _body(request: web.Request) -> bytes:
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
    return await request.read()


async def _read(request: web.Request, kind: type[T]) -> T:
    return msgspec.json.decode(await _body(request), type=kind)
