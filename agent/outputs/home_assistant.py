"""Home Assistant's discovery messages: the entities of a device, and the topics that they read."""

from __future__ import annotations

import msgspec

from wifiloc.agent import __version__
from wifiloc.agent.outputs.feed import Surveyed
from wifiloc.agent.outputs.presence import NOT_HOME, UNKNOWN
from wifiloc.agent.outputs.topics import EXPIRY_S, ONLINE, device_id

NEVER_SENT = "never"
MAX_STATE_CHARS = 255  # Home Assistant turns a longer state down
# Zones count a tracker only by this attribute. It comes from the state's own topic, so that both change in one step.
IN_ZONES = f"{{{{ {{'in_zones': [] if value in {[NOT_HOME, UNKNOWN]} else ['zone.' ~ value | slugify]}} | to_json }}}}"

Config = dict[str, object]


def node_id(name: str) -> str:
    return f"wifiloc_{device_id(name)}"


def birth_topic(prefix: str) -> str:
    """Home Assistant says `online` here each time that it has connected to the broker."""
    return f"{prefix}/status"


def discovery(prefix: str, tree: str, name: str, surveyed: Surveyed | None) -> dict[str, bytes]:
    """Payloads by topic. An empty one removes an entity that the site has no use for."""
    # The latest of three messages counts. Only a live heartbeat makes the device available: a retained `online` may be
    # a crashed broker's, and may come before the place, which would fire zone triggers. A crashed broker also loses its
    # wills, so Home Assistant's own birth message makes the device unavailable until it answers.
    topics = [
        {"topic": f"{tree}/heartbeat"},
        {"topic": f"{tree}/availability", "payload_available": NEVER_SENT},
        {"topic": birth_topic(prefix), "payload_available": NEVER_SENT, "payload_not_available": ONLINE},
    ]
    availability = {"availability": topics, "availability_mode": "latest"}
    entities = {key: config and config | availability for key, config in _whereabouts(tree, surveyed).items()}
    # These have no availability: they matter most when the device has no position.
    entities |= {key: config | {"entity_category": "diagnostic"} for key, config in _diagnostics(tree).items()}
    node = node_id(name)
    shared = {
        "device": {"identifiers": [node], "name": name, "model": "wifiloc", "sw_version": __version__},
        "origin": {"name": "wifiloc", "sw_version": __version__},
    }
    return {
        f"{prefix}/{component}/{node}/{key}/config": (
            msgspec.json.encode(config | shared | {"unique_id": f"{node}_{key}"}) if config else b""
        )
        for (component, key), config in entities.items()
    }


def _whereabouts(tree: str, surveyed: Surveyed | None) -> dict[tuple[str, str], Config | None]:
    place, position = f"{tree}/place", f"{tree}/position"
    # Names get topics of their own: a device tracker takes its state from the raw payload, whatever its template says.
    entities: dict[tuple[str, str], Config | None] = {
        ("device_tracker", "presence"): {
            "name": None,
            "state_topic": place,
            "source_type": "router",
            "json_attributes_topic": place,
            "json_attributes_template": IN_ZONES,
        },
        ("sensor", "place"): {"name": "Place", "state_topic": place, "icon": "mdi:home-map-marker"},
        ("sensor", "room"): {"name": "Room", "state_topic": f"{tree}/room", "icon": "mdi:floor-plan"},
        ("sensor", "confidence"): _field(
            position, "confidence", "Confidence", "(100 * value_json.confidence) | round", unit_of_measurement="%"
        ),
    }
    if surveyed:  # without a model, these stay as they are
        entities["sensor", "floor"] = _field(position, "floor", "Floor", icon="mdi:stairs") if surveyed.floors else None
        for axis in "xy":
            entity = _field(position, axis, axis.upper(), unit_of_measurement="m", suggested_display_precision=1)
            entities["sensor", axis] = entity if surveyed.coordinates else None
    return entities


def _diagnostics(tree: str) -> dict[tuple[str, str], Config]:
    health = f"{tree}/health"
    return {
        ("sensor", "state"): _field(health, "state", "State", icon="mdi:crosshairs-question", expire_after=EXPIRY_S),
        ("sensor", "reason"): _field(
            health, "reason", "Reason", f"value_json.reason[:{MAX_STATE_CHARS}]", expire_after=EXPIRY_S
        ),
        ("sensor", "version"): _field(health, "version", "Version", icon="mdi:tag-outline"),
        ("sensor", "model"): _field(health, "model", "Model", icon="mdi:map-outline"),
        ("sensor", "trained"): _field(
            health, "model_trained", "Trained", "value_json.model_trained | as_datetime", device_class="timestamp"
        ),
        ("binary_sensor", "map"): {
            "name": "Map",
            "state_topic": health,
            "device_class": "problem",
            "value_template": "{{ 'ON' if 'map_aged' in value_json or 'model_refused' in value_json else 'OFF' }}",
            "json_attributes_topic": health,
            "json_attributes_template": (
                "{{ {'why': value_json.get('model_refused') or value_json.get('map_aged')} | to_json }}"
            ),
        },
    }


def _field(topic: str, field: str, label: str, value: str = "", **more: object) -> Config:
    # "None" is how a sensor is told that its value is unknown. No name of the user's is ever in a template.
    template = f"{{{{ {value or f'value_json.{field}'} if '{field}' in value_json else None }}}}"
    return {"name": label, "state_topic": topic, "value_template": template, **more}
