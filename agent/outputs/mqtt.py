"""Positions to the user's MQTT broker, one topic tree a device, with Home Assistant's discovery."""

from __future__ import annotations

import math
import secrets
import select
import time

from msgspec.structs import replace

from wifiloc.agent import paths
from wifiloc.agent.outputs import home_assistant
from wifiloc.agent.outputs.broker import KEEPALIVE_S, Broker, LoginRefused, password_path
from wifiloc.agent.outputs.feed import Feed, Surveyed
from wifiloc.agent.outputs.home_assistant import OFFLINE, ONLINE
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.settings import Settings, load_settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

TICK_S = KEEPALIVE_S / 5  # paho pings only when it is called, and the broker allows half a keep-alive's delay
CONFIDENCE_STEP = 0.1  # a smaller change is no news
CONFIDENCE_PERIOD_S = 60.0  # it wavers from scan to scan, so by itself it is published no more often than this
MAX_TOPIC_CHARS = 256


class DeadBand:
    """Keeps the published position until a new one differs from it by more than jitter."""

    def __init__(self, metres: float) -> None:
        self.shown = Position.lacking("stale", "waiting for a position")
        self._metres = metres
        self._shown_at = -math.inf
        self._last: Position | None = None
        self._away = False
        self._basis: tuple[bool, Surveyed | None] | None = None

    def offer(self, position: Position, surveyed: Surveyed | None, now: float) -> None:
        if position is self._last:
            return
        was_away, self._away, self._last = self._away, home_assistant.is_away(position, surveyed), position
        if self._away and not was_away:
            return  # one empty scan must not lock the doors: wait for a second
        basis = self._away, surveyed  # a new model may have a new anchor
        if basis != self._basis or self._differs(position, now):
            self.shown, self._shown_at, self._basis = position, now, basis

    def _differs(self, new: Position, now: float) -> bool:
        old = self.shown
        if (old.state, old.place, old.floor, old.room) != (new.state, new.place, new.floor, new.room):
            return True
        if new.state == "unknown":
            return not self._away and (old.guess and old.guess.place) != (new.guess and new.guess.place)
        if new.state != "fix":
            return old.reason != new.reason
        if old.x is None or old.y is None or new.x is None or new.y is None:
            moved = old.cell != new.cell
        else:
            moved = math.hypot(new.x - old.x, new.y - old.y) > self._metres
        wavered = abs((new.confidence or 0) - (old.confidence or 0)) >= CONFIDENCE_STEP
        return moved or (wavered and now - self._shown_at >= CONFIDENCE_PERIOD_S)


def run(settings: Settings, feed: Feed) -> None:
    mqtt = settings.mqtt
    assert mqtt
    tree, prefix = _tree(mqtt, settings.device), _checked_topic("discovery_prefix", mqtt.discovery_prefix)
    band = DeadBand(mqtt.dead_band)
    sent: dict[str, bytes] = {}
    # Always the same client id: the broker then ends a dead session, and sends its will, before this one begins.
    with Broker(mqtt, tree.replace("/", "-"), feed.wait) as broker:
        broker.connect(will=(f"{tree}/availability", OFFLINE))
        if mqtt.discovery:
            broker.subscribe(f"{prefix}/status")
        described = None
        configs: dict[str, bytes] = {}
        while True:
            closed, surveyed = feed.closed, feed.surveyed
            if (ONLINE.encode(), False) in broker.received:  # Home Assistant has restarted
                sent.clear()
            broker.received.clear()
            if mqtt.discovery and (surveyed != described or not configs):
                described, configs = surveyed, home_assistant.discovery(prefix, tree, settings.device, surveyed)
            band.offer(feed.latest(), surveyed, time.monotonic())
            for topic, payload in (configs | _states(tree, band.shown, surveyed)).items():
                if sent.get(topic) != payload:
                    broker.publish(topic, payload)
                    sent[topic] = payload
            if closed:
                broker.leave()
                return
            if broker.denied:
                feed.report(_denial(broker), failing=True)
            else:
                feed.report(f"publishing {tree}/# to {broker}")
            broker.step(TICK_S)


def check_broker(settings: MqttSettings, device: str | None = None) -> str:
    """Log in and publish as the daemon would, but under another client id, with no will and nothing retained."""
    device = device or load_settings().device
    tree, prefix = _tree(settings, device), _checked_topic("discovery_prefix", settings.discovery_prefix)
    client_id = f"wifiloc-check-{secrets.token_hex(4)}"
    with Broker(settings, client_id, lambda seconds, read, write: select.select(read, write, [], seconds)) as broker:
        try:
            broker.connect()
        except LoginRefused:
            if settings.username and not password_path(settings) and paths.service_installed():
                return f"{broker.address} answers; only the service has the password, so see `wifiloc status` for more"
            raise
        broker.publish(f"{tree}/check", b"", retain=False)
        if settings.discovery:  # Home Assistant reads only topics that end in /config
            broker.publish(f"{prefix}/sensor/{home_assistant.node_id(device)}/check", b"", retain=False)
        broker.leave()
        if broker.denied:
            raise WifilocError(_denial(broker))
        return f"can publish {tree}/# to {broker}"


def _states(tree: str, position: Position, surveyed: Surveyed | None) -> dict[str, bytes]:
    """In the order to publish them, so that a reader never sees an old or empty state as available."""
    place, room = home_assistant.place_and_room(position, surveyed)
    # Without `valid_for`: a retained position holds for as long as the device is online.
    states = {"position": replace(position, valid_for=None).to_json(), "place": place.encode(), "room": room.encode()}
    if position.state in ("fix", "unknown"):
        states = states | {"availability": ONLINE.encode()}
    else:
        states = {"availability": OFFLINE.encode()} | states
    return {f"{tree}/{name}": payload for name, payload in states.items()}


def _denial(broker: Broker) -> str:
    topic, reason = min(broker.denied.items())
    return f"{broker.address} turned down {topic} ({reason}): let this user write there in the broker's access list"


def _tree(settings: MqttSettings, device: str) -> str:
    return f"{_checked_topic('topic', settings.topic)}/{home_assistant.device_id(device)}"


def _checked_topic(key: str, text: str) -> str:
    topic = text.rstrip("/")
    if not (0 < len(topic) <= MAX_TOPIC_CHARS and topic.isprintable()) or set(topic) & set("+#") or topic[0] == "$":
        raise WifilocError(f"`{key}` under [mqtt] needs 1 to {MAX_TOPIC_CHARS} characters, with no +, # or leading $")
    return topic
