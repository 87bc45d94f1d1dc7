"""Can scans be had?"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Patient, failure, note, ok
from wifiloc.agent.sources import Wanted
from wifiloc.agent.text import count
from wifiloc.scanners import DEFAULT, RadioUnavailable, Scanner, ieee80211


def check(patient: Patient) -> Iterator[Finding]:
    """The daemon knows best, since it may have privileges that this user lacks. With none, try the radio."""
    settings = patient.settings
    if isinstance(patient.daemon, tuple):
        hello, status = patient.daemon
        same = settings.scanner in (None, hello.scanner) and settings.interface in (None, status.interface)
        if status.position and status.position.state == "no-radio":
            reason, _, fix = (status.position.reason or "").partition(": ")
            yield failure(f"the daemon has no radio: {reason}", fix or None)
            return
        if hello.live and same:
            if hello.scanner == DEFAULT:  # without a model the daemon does not scan, and so would not know
                yield from asyncio.run(_try(Wanted(interface=status.interface).new_scanner(settings), look_only=True))
            else:
                yield ok(f"the daemon uses {hello.scanner}" + (f" on {status.interface}" if status.interface else ""))
            if status.notice:
                yield note(status.notice)
            return
    yield from asyncio.run(_try(Wanted().new_scanner(settings), look_only=False))


async def _try(scanner: Scanner, *, look_only: bool) -> list[Finding]:
    try:
        async with scanner:
            found = [ok(_describe(scanner))]
            if look_only:
                return found
            if scanner.notice:
                return [*found, note(scanner.notice)]
            scan = await scanner.scan()
    except RadioUnavailable as error:
        return [failure(error.reason, error.fix)]
    if scan and scan.aps:
        return [*found, ok(f"a scan heard {count(len(scan.aps), 'AP')}")]
    return [*found, failure("a scan heard no access point", "check the antenna, and the country in `iw reg get`")]


def _describe(scanner: Scanner) -> str:
    if not scanner.offered:
        return f"{scanner.interface or 'the scanner'} is ready"
    bands = sorted({ieee80211.band(freq) for freq in scanner.offered})
    return f"{scanner.interface} has {count(len(scanner.offered), 'channel')} on {', '.join(bands)} GHz"
