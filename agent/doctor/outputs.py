"""Do the outputs that the settings name work?"""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Patient, failure, ok


def check_broker(patient: Patient) -> Iterator[Finding]:
    if patient.settings.mqtt:
        from wifiloc.agent.outputs import mqtt

        yield ok(mqtt.check_broker(patient.settings.mqtt))


def check_running(patient: Patient) -> Iterator[Finding]:
    """The daemon's own report matters too: it has the service's password, and runs in its sandbox."""
    if isinstance(patient.daemon, tuple):
        _, status = patient.daemon
        for name, state in status.outputs.items():
            yield (failure if name in status.failing_outputs else ok)(f"{name}: {state}")
