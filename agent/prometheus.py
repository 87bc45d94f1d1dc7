"""A device's health in Prometheus's text format, for node_exporter's text-file collector."""

from __future__ import annotations

from collections.abc import Iterator
from typing import get_args

from wifiloc.agent.health import device_health
from wifiloc.agent.protocol import Hello, Status
from wifiloc.agent.text import plain
from wifiloc.positioning.position import Position, State

Sample = tuple[dict[str, str], float]  # labels, and the value


def metrics(device: str, hello: Hello | None, status: Status | None) -> Iterator[str]:
    """Lines. A daemon that does not answer is a finding, not an error: it gives `wifiloc_up 0`."""
    yield from _metric("up", "1 if the daemon answers", ({}, status is not None))
    if hello is None or status is None:
        return
    health = device_health(device, hello.version, status, status.position or Position(state="stale"))
    yield from _metric("info", "The device and its version", ({"device": device, "version": health.version}, 1))
    states = (({"state": state}, state == health.state) for state in get_args(State))
    yield from _metric("state", "1 for the state of the current position", *states)
    if health.reason:
        yield from _metric("reason_info", "Why there is no fix", ({"reason": health.reason}, 1))
    yield from _metric("scans_total", "Scans since the daemon started", ({}, status.scans))
    if health.model and health.model_trained is not None:
        yield from _metric("model_info", "The model in use", ({"model": health.model, "site": health.site or ""}, 1))
        yield from _metric("model_trained_timestamp_seconds", "When it was trained", ({}, round(health.model_trained)))
        yield from _metric("model_refused", "1 if the model file on disk is unusable", ({}, bool(health.model_refused)))
        yield from _metric("map_aged", "1 if the site should be surveyed again", ({}, bool(health.map_aged)))
        for change in ("ignored", "learned", "moved", "vanished"):
            yield from _metric(f"{change}_access_points", f"APs {change}", ({}, getattr(health, f"{change}_aps")))
    if outputs := [({"output": name}, name in status.failing_outputs) for name in status.outputs]:
        yield from _metric("output_failing", "1 for an output that does not work", *outputs)


def _metric(name: str, meaning: str, *samples: Sample) -> Iterator[str]:
    yield f"# HELP wifiloc_{name} {meaning}."
    yield f"# TYPE wifiloc_{name} {'counter' if name.endswith('_total') else 'gauge'}"
    for labels, value in samples:
        pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in labels.items())
        yield f"wifiloc_{name}{{{pairs}}} {value:.0f}" if pairs else f"wifiloc_{name} {value:.0f}"


def _escaped(text: str) -> str:
    return plain(text).replace("\\", "\\\\").replace('"', '\\"')
