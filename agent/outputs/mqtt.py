"""Positions and health to the user's MQTT broker, one topic tree a device, with Home Assistant's discovery."""

from __future__ import annotations

import math
import secrets
import time

import msgspec
from msgspec.structs import replace

from wifiloc.agent import __version__, paths
from wifiloc.agent.health import device_health
from wifiloc.agent.outputs import home_assistant
from wifiloc.agent.outputs.broker import Broker, LoginRefused, Will
from wifiloc.agent.outputs.feed import Feed, News, Surveyed
from wifiloc.agent.outputs.login import needs_surveyed_place, password_path
from wifiloc.agent.outputs.presence import NOT_HOME, RESTART_S, UNKNOWN
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.outputs.topics import EXPIRY_S, OFFLINE, ONLINE, REFRESH_S, checked_topic, device_id
from wifiloc.agent.settings import Settings, load_settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

CONFIDENCE_STEP = 0.1  # a smaller change is no news
CONFIDENCE_PERIOD_S = 60.0  # it wavers from scan to scan, so by itself it is published no more often than this
SUBSCRIBE_S = 2.0  # Home Assistant subscribes for a new entity within this, and then needs another heartbeat
WAITING = "without TLS, it connects only in a surveyed place; set up TLS, or `connect_anywhere = true` under [mqtt]"


class DeadBand:
    """Keeps the published position until a new one differs from it by more than jitter."""

    def __init__(self, metres: float) -> None:
        self.shown: News | None = None
        self._metres = metres
        self._shown_at = -math.inf

    def offer(self, news: News, now: float) -> None:
        if news.place is None:
            return
        old = self.shown
        # A new model may have a new anchor.
        same_basis = old is not None and (old.place, old.surveyed) == (news.place, news.surveyed)
        if not (old and same_basis) or self._differs(old.position, news.position, now):
            self.shown, self._shown_at = news, now

    def _differs(self, old: Position, new: Position, now: float) -> bool:
        if (old.state, old.floor, old.room) != (new.state, new.floor, new.room):
            return True
        if new.state != "fix":
            return new.state != "unknown" and old.reason != new.reason
        if old.x is None or old.y is None or new.x is None or new.y is None:
            moved = old.cell != new.cell
        else:
            moved = math.hypot(new.x - old.x, new.y - old.y) > self._metres
        wavered = abs((new.confidence or 0) - (old.confidence or 0)) >= CONFIDENCE_STEP
        return moved or (wavered and now - self._shown_at >= CONFIDENCE_PERIOD_S)


class Publisher:
    """What one connection has sent, so that it sends only changes."""

    def __init__(self, broker: Broker, settings: MqttSettings, device: str) -> None:
        self._broker, self._settings, self._device = broker, settings, device
        self.tree, self.prefix = _tree(settings, device), checked_topic("discovery_prefix", settings.discovery_prefix)
        self._band = DeadBand(settings.dead_band)
        self._sent: dict[str, bytes] = {}
        self._configs: dict[Surveyed | None, dict[str, bytes]] = {}
        self._refresh_at = -math.inf

    def connect(self) -> None:
        self._broker.connect(Will(f"{self.tree}/availability", OFFLINE, RESTART_S))
        if self._settings.discovery:
            self._broker.subscribe(home_assistant.birth_topic(self.prefix))

    def publish(self, news: News, now: float) -> None:
        availability = f"{self.tree}/availability"
        if any(one.payload == ONLINE.encode() and not one.retained for one in self._broker.take_received()):
            self._sent.clear()  # Home Assistant has connected anew
        if now >= self._refresh_at:
            self._refresh_at = now + REFRESH_S
            self._sent.pop(availability, None)
            self._sent.pop(f"{self.tree}/health", None)
        self._band.offer(news, now)
        for topic, payload in (self._discovery(news.surveyed) | self._states(news)).items():
            if self._sent.get(topic) != payload:
                self._broker.publish(topic, payload, expiry=EXPIRY_S if topic == availability else None)
                self._sent[topic] = payload
                if topic.endswith("/config"):
                    self._refresh_at = now + SUBSCRIBE_S
                elif (topic, payload) == (availability, ONLINE.encode()) and self._settings.discovery:
                    self._broker.publish(f"{self.tree}/heartbeat", ONLINE, retain=False)

    def _discovery(self, surveyed: Surveyed | None) -> dict[str, bytes]:
        if self._settings.discovery and surveyed not in self._configs:
            self._configs = {surveyed: home_assistant.discovery(self.prefix, self.tree, self._device, surveyed)}
        return self._configs.get(surveyed, {})

    def _states(self, news: News) -> dict[str, bytes]:
        """In the order to publish them, so that a reader never sees an old or empty state as available."""
        if (shown := self._band.shown) is None:
            return {}
        position, place = shown.position, shown.place or UNKNOWN
        room = NOT_HOME if place == NOT_HOME else position.where or UNKNOWN
        states = {
            # Without `valid_for`: a retained position holds for as long as the device is online.
            "position": replace(position, valid_for=None).to_json(),
            "place": place[: home_assistant.MAX_STATE_CHARS].encode(),
            "room": room[: home_assistant.MAX_STATE_CHARS].encode(),
        }
        if news.status:
            states["health"] = msgspec.json.encode(device_health(self._device, __version__, news.status, position))
        if position.state in ("fix", "unknown"):
            states = states | {"availability": ONLINE.encode()}
        else:
            states = {"availability": OFFLINE.encode()} | states
        return {f"{self.tree}/{name}": payload for name, payload in states.items()}


def run(settings: Settings, feed: Feed) -> None:
    """It ends with no farewell: the broker sends the last will, unless the daemon is back within RESTART_S."""
    mqtt = settings.mqtt
    assert mqtt
    tree = _tree(mqtt, settings.device)
    # Always the same client id, so that a new connection resumes the session and cancels its will.
    with Broker(mqtt, tree.replace("/", "-"), feed.wait) as broker:
        publisher = Publisher(broker, mqtt, settings.device)
        while needs_surveyed_place(mqtt) and feed.latest().position.state != "fix":
            if feed.closed:
                return
            feed.report(f"waiting: {WAITING}")
            feed.wait(REFRESH_S)
        publisher.connect()
        while True:
            news = feed.latest()
            if feed.closed:
                return
            publisher.publish(news, time.monotonic())
            if place := feed.take_arrival(news):
                broker.publish(f"{tree}/arrived", place, retain=False)
            if broker.denied:
                feed.report(broker.denial(), failing=True)
            else:
                feed.report(f"publishing {tree}/# to {broker}")
            broker.step()


def check_broker(settings: MqttSettings, device: str | None = None) -> str:
    """Log in and publish as the daemon would, but under another client id, with no will and nothing retained."""
    device = device or load_settings().device
    tree, prefix = _tree(settings, device), checked_topic("discovery_prefix", settings.discovery_prefix)
    with Broker(settings, f"wifiloc-check-{secrets.token_hex(4)}") as broker:
        try:
            broker.connect()
        except LoginRefused:
            if settings.username and not password_path(settings) and paths.service_installed():
                return f"{broker.address} answers; only the service has the password, so see `wifiloc status` for more"
            raise
        broker.publish(f"{tree}/check", b"", retain=False)
        if settings.discovery:  # Home Assistant reads only topics that end in /config
            broker.publish(f"{prefix}/sensor/{home_assistant.node_id(device)}/check", b"", retain=False)
        broker.settle()
        if broker.denied:
            raise WifilocError(broker.denial())
        return f"can publish {tree}/# to {broker}"


def _tree(settings: MqttSettings, device: str) -> str:
    return f"{checked_topic('topic', settings.topic)}/{device_id(device)}"
