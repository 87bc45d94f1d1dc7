"""The MQTT topics' names and lifetimes, which devices and the fleet's page share."""

from __future__ import annotations

import hashlib
import re

from wifiloc.positioning.errors import WifilocError

ONLINE, OFFLINE = "online", "offline"  # Home Assistant's defaults for availability and for its birth message
EXPIRY_S = 60  # a broker that crashes loses its last wills, so it must drop a retained availability by itself
REFRESH_S = EXPIRY_S / 3  # so that a late refresh does no harm
MAX_ID_CHARS = 64
MAX_TOPIC_CHARS = 256


def device_id(name: str) -> str:
    """The name in the only characters that a discovery topic may have. Different names stay different."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:MAX_ID_CHARS]
    if name and safe == name:
        return name
    return f"{safe}-{hashlib.blake2b(name.encode(errors='replace'), digest_size=3).hexdigest()}"


def checked_topic(key: str, text: str) -> str:
    topic = text.rstrip("/")
    if not (0 < len(topic) <= MAX_TOPIC_CHARS and topic.isprintable()) or set(topic) & set("+#") or topic[0] == "$":
        raise WifilocError(f"`{key}` under [mqtt] needs 1 to {MAX_TOPIC_CHARS} characters, with no +, # or leading $")
    return topic
