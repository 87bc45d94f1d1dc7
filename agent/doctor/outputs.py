"""Do the outputs that the settings name work?"""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Patient, failure, ok
from wifiloc.agent.service.preflight import has_module


def check_broker(patient: Patient) -> Iterator[Finding]:
    if patient.settings.mqtt is None:
        return
    if not has_module("paho.mqtt"):
        yield failure("paho-mqtt is missing", "in wifiloc's source folder, run pip install '.[mqtt]'")
        return
    from wifiloc.agent.outputs import mqtt

    yield ok(mqtt.check_broker(patient.settings.mqtt))
