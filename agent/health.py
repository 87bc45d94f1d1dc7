"""A device's health, as MQTT, Home Assistant, Prometheus and the fleet's page show it. It never holds a position."""

from __future__ import annotations

from msgspec import Struct

from wifiloc.agent.protocol import Status
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position, State


class DeviceHealth(Struct, kw_only=True, omit_defaults=True):
    device: str
    version: str
    state: State
    reason: str | None = None  # why there is no fix
    model: str | None = None  # the id of the model in use
    site: str | None = None  # the id of the survey that it was trained on
    model_trained: float | None = None  # Unix time
    model_refused: str | None = None  # why the model file on disk is not the one in use
    map_aged: str | None = None  # why to survey again
    ignored_aps: int = 0
    learned_aps: int = 0
    moved_aps: int = 0
    vanished_aps: int = 0


def device_health(device: str, version: str, status: Status, position: Position) -> DeviceHealth:
    map_health = status.health or MapHealth()
    return DeviceHealth(
        device=device,
        version=version,
        state=position.state,
        reason=position.reason,
        model=status.model,
        site=status.model_site,
        model_trained=status.model_trained,
        model_refused=status.model_refused,
        map_aged=map_health.aged,
        ignored_aps=len(map_health.ignored),
        learned_aps=len(map_health.learned),
        moved_aps=len(map_health.moved),
        vanished_aps=len(map_health.vanished),
    )
