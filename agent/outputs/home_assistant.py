"""What Home Assistant is told: its discovery messages, and the states of a device's entities."""

from __future__ import annotations

import hashlib
import re

import msgspec

from wifiloc.agent import __version__
from wifiloc.agent.outputs.feed import Surveyed
from wifiloc.positioning.position import Position

HOME, NOT_HOME, UNKNOWN = "home", "not_home", "unknown"
ONLINE, OFFLINE = "online", "offline"  # its defaults for availability, and its birth message
MAX_STATE_CHARS = 255  # it turns a longer state down
MAX_ID_CHARS = 64
NEAR_APS = 3  # fewer surveyed APs may be a phone's hotspot, which travels along


def device_id(name: str) -> str:
    """The name in the only characters that a discovery topic may have. Different names stay different."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:MAX_ID_CHARS]
    if name and safe == name:
        return name
    return f"{safe}-{hashlib.blake2b(name.encode(errors='replace'), digest_size=3).hexdigest()}"


def node_id(name: str) -> str:
    return f"wifiloc_{device_id(name)}"


def is_away(position: Position, surveyed: Surveyed | None) -> bool:
    """An unsurveyed room or the garden is `unknown` too, but must not turn the heating off."""
    if position.state != "unknown":
        return False
    enough = min(NEAR_APS, surveyed.aps / 2) if surveyed else NEAR_APS
    return position.guess is None or (position.aps or 0) < enough


def place_and_room(position: Position, surveyed: Surveyed | None) -> tuple[str, str]:
    if is_away(position, surveyed):
        return NOT_HOME, NOT_HOME
    spot = position if position.state == "fix" else position.guess
    if spot is None:
        return UNKNOWN, UNKNOWN
    place = HOME if spot.place is None or spot.place.casefold() == HOME else spot.place
    return place[:MAX_STATE_CHARS], (position.where or UNKNOWN)[:MAX_STATE_CHARS]


def discovery(prefix: str, tree: str, name: str, surveyed: Surveyed | None) -> dict[str, bytes]:
    """Payloads by topic. An empty one removes an entity that the site has no use for."""
    node = node_id(name)

    def number(field: str, label: str, value: str = "", **more: object) -> dict[str, object]:
        # "None" is how a sensor is told that its value is unknown. No name of the user's is ever in a template.
        template = f"{{{{ {value or f'value_json.{field}'} if '{field}' in value_json else None }}}}"
        return {"name": label, "state_topic": f"{tree}/position", "value_template": template, **more}

    # Names get topics of their own: a device tracker takes its state from the raw payload, whatever its template says.
    entities: dict[tuple[str, str], dict[str, object] | None] = {
        ("device_tracker", "presence"): {"name": None, "state_topic": f"{tree}/place", "source_type": "router"},
        ("sensor", "place"): {"name": "Place", "state_topic": f"{tree}/place", "icon": "mdi:home-map-marker"},
        ("sensor", "room"): {"name": "Room", "state_topic": f"{tree}/room", "icon": "mdi:floor-plan"},
        ("sensor", "confidence"): number(
            "confidence", "Confidence", "(100 * value_json.confidence) | round", unit_of_measurement="%"
        ),
    }
    if surveyed:  # without a model, leave these as they are
        entities["sensor", "floor"] = number("floor", "Floor", icon="mdi:stairs") if surveyed.floors else None
        for axis in "xy":
            entity = number(axis, axis.upper(), unit_of_measurement="m", suggested_display_precision=1)
            entities["sensor", axis] = entity if surveyed.coordinates else None
    shared = {
        "availability_topic": f"{tree}/availability",
        "device": {"identifiers": [node], "name": name, "model": "wifiloc", "sw_version": __version__},
        "origin": {"name": "wifiloc", "sw_version": __version__},
    }
    return {
        f"{prefix}/{component}/{node}/{key}/config": (
            msgspec.json.encode(config | shared | {"unique_id": f"{node}_{key}"}) if config else b""
        )
        for (component, key), config in entities.items()
    }
