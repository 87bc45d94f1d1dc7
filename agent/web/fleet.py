"""`wifiloc web --fleet`: every device on the broker, on the site's floor plans. It changes nothing."""

from __future__ import annotations

import asyncio
import secrets
import socket
import threading
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from msgspec import Struct

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.fleet import MAX_DEVICES, PARTS, DeviceRow, Fleet, commonest_model
from wifiloc.agent.outputs.broker import Broker
from wifiloc.agent.outputs.login import needs_surveyed_place
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.outputs.topics import checked_topic
from wifiloc.agent.settings import Settings
from wifiloc.agent.web import access, view
from wifiloc.agent.web.page import Page
from wifiloc.agent.web.server import signal_queue
from wifiloc.agent.web.state import HEARTBEAT_S
from wifiloc.positioning.errors import NoModel, WifilocError
from wifiloc.positioning.model.summary import Summary, read_summary
from wifiloc.positioning.site.folder import Site

UPDATE_S = 0.5  # changes are sent in batches; the dots glide for longer than this
RETRY_S = 3.0
NOT_RECONNECTING = (
    "without TLS, the login is sent again only while this machine has a fix: "
    "restart `wifiloc web --fleet`, or set `connect_anywhere = true` under [mqtt]"
)


class FleetUpdate(Struct, kw_only=True):
    first: bool  # of its stream, so `changed` has every device
    changed: list[DeviceRow]
    removed: list[str]
    problem: str | None  # why the broker cannot be read
    notice: str | None
    model: str | None  # the one that the devices should have: this site's, or else the commonest
    site: str | None  # the survey's id; another survey's coordinates mean nothing on these plans
    stamp: str  # differs once the site has changed


class FleetPage(Page):
    def __init__(self, site: Site, fleet: Fleet) -> None:
        super().__init__(site, "fleet.html")
        self._fleet = fleet

    async def events(self) -> AsyncGenerator[object]:
        fleet, stamp, summary, last, last_at = self._fleet, None, None, None, 0.0
        sent: dict[str, DeviceRow] = {}
        while True:
            if stamp != (stamp := view.stamp(self._site)):
                summary = await asyncio.to_thread(self._summary)
            rows = fleet.rows(now := time.monotonic())
            update = FleetUpdate(
                first=last is None,
                changed=[row for key, row in rows.items() if row != sent.get(key)],
                removed=list(sent.keys() - rows.keys()),
                problem=fleet.problem,
                notice=f"Only the first {MAX_DEVICES:,} devices are shown." if fleet.overflowed else None,
                model=summary.id if summary else commonest_model(rows),
                site=summary.site if summary else None,
                stamp=str(stamp),
            )
            if update != last or now - last_at >= HEARTBEAT_S:
                yield update
                sent, last, last_at = rows, update, now
            await asyncio.sleep(UPDATE_S)

    def _summary(self) -> Summary | None:
        with suppress(NoModel):
            return read_summary(self._site.model_path)
        return None


async def serve(settings: Settings, listener: socket.socket, host: str, ready: Callable[[str], None]) -> None:
    """Until a signal. `ready` gets the token."""
    if settings.mqtt is None:
        raise WifilocError("--fleet reads the devices' broker: name it under [mqtt] in the settings (`wifiloc config`)")
    site, fleet, token = Site(settings.site), Fleet(checked_topic("topic", settings.mqtt.topic)), access.new_token()
    view.view_json(site, [])  # a site or a broker that cannot be used should fail here, not on the page
    broker = _subscribed(settings.mqtt, fleet)
    threading.Thread(target=_keep_reading, args=(settings, broker, fleet), daemon=True).start()
    signals = signal_queue()
    async with FleetPage(site, fleet).served(listener, token, host):
        ready(token)
        await signals.get()


def _subscribed(settings: MqttSettings, fleet: Fleet) -> Broker:
    broker = Broker(settings, f"wifiloc-fleet-{secrets.token_hex(4)}")
    try:
        broker.connect()
    except WifilocError:
        broker.close()
        raise
    for part in PARTS:
        broker.subscribe(f"{fleet.root}/+/{part}")
    return broker


def _keep_reading(settings: Settings, broker: Broker, fleet: Fleet) -> None:
    assert settings.mqtt
    while True:
        try:
            with broker:
                _read(broker, fleet)
        except WifilocError as error:
            fleet.problem = str(error)
        broker = _reconnected(settings, settings.mqtt, fleet)
        fleet.reconnected()


def _read(broker: Broker, fleet: Fleet) -> None:
    while not broker.denied:
        broker.step()
        for message in broker.take_received():
            fleet.take(message, time.monotonic())
    raise WifilocError(broker.denial())


def _reconnected(settings: Settings, mqtt: MqttSettings, fleet: Fleet) -> Broker:
    """The user chose the network of the first connection, but a page that is left open may travel to a café."""
    cause = fleet.problem
    while True:
        time.sleep(RETRY_S)
        if needs_surveyed_place(mqtt) and not _has_fix(settings):
            fleet.problem = f"{cause}; {NOT_RECONNECTING}"
            continue
        try:
            return _subscribed(mqtt, fleet)
        except WifilocError as error:
            fleet.problem = cause = str(error)


def _has_fix(settings: Settings) -> bool:
    with suppress(WifilocError), Client(settings.socket) as client:
        return client.hello.live and client.position().state == "fix"
    return False
