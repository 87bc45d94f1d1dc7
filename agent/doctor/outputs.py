"""Do the outputs that the settings name work?"""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Patient, failure, ok


def check_broker(patient: Patient) -> Iterator[Finding]:
    if patient.settings.mqtt:
        from wifiloc.agent.outputs import mqtt

        yield ok(mqtt.check_broker(patient.settings.mqtt))


def check_running(patient: Patient) -> Iterator[Finding]:
    """Only the daemon has the service's password and its sandbox, so its own word counts too."""
    if isinstance(patient.daemon, tuple):
        for name, state in patient.daemon[1].outputs.items():
            yield (failure if state.startswith("failing") else ok)(f"{name}: {state}")
