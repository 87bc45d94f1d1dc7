"""Can scans be had?"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Installation, failure, note, ok
from wifiloc.agent.protocol import Hello, Status
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.text import count
from wifiloc.scanners import DEFAULT, RadioUnavailable, Scanner, ieee80211

DEAF_FIX = "check the antenna, and the country in `iw reg get`"


def check(installation: Installation) -> Iterator[Finding]:
    """The daemon knows best, since it may have privileges that this user lacks. With none, try the radio."""
    try:
        if (status := installation.status) and status.radio_fault:
            yield failure(f"the daemon has no radio: {status.radio_fault}", status.radio_fix)
        elif daemon := daemon_on_this_radio(installation):
            hello, status = daemon
            yield from describe_daemons(installation.settings, hello, status)
            if status.notice:
                yield note(status.notice)
        else:
            yield from asyncio.run(_try(SourceFlags().new_scanner(installation.settings)))
    except RadioUnavailable as error:
        yield failure(error.reason, error.fix)


def daemon_on_this_radio(installation: Installation) -> tuple[Hello, Status] | None:
    if not isinstance(installation.daemon, tuple):
        return None
    settings, (hello, status) = installation.settings, installation.daemon
    same = settings.scanner in (None, hello.scanner) and settings.interface in (None, status.interface)
    return installation.daemon if hello.live and same else None


def describe_daemons(settings: Settings, hello: Hello, status: Status) -> list[Finding]:
    """Without a model the daemon does not scan, and so would not know of a fault. But only nl80211 can be shared."""
    if hello.scanner == DEFAULT:
        return asyncio.run(look(SourceFlags(DEFAULT, status.interface).new_scanner(settings)))
    return [ok(f"the daemon uses {hello.scanner}" + (f" on {status.interface}" if status.interface else ""))]


async def look(scanner: Scanner) -> list[Finding]:
    async with scanner:
        return _describe(scanner)


async def _try(scanner: Scanner) -> list[Finding]:
    async with scanner:
        found = _describe(scanner)
        if scanner.notice:
            return [*found, note(scanner.notice)]
        scan = await scanner.scan()
    if scan is None:
        return [*found, note("the radio was too busy for a scan", "try again once it has joined its network")]
    if scan.aps:
        return [*found, ok(f"a scan heard {count(len(scan.aps), 'AP')}")]
    return [*found, failure("a scan heard no access point", DEAF_FIX)]


def _describe(scanner: Scanner) -> list[Finding]:
    """The radio of a scanner that has been entered."""
    if not scanner.offered:
        return [ok(f"{scanner.interface or 'the scanner'} is ready")]
    bands = ", ".join(sorted({ieee80211.band(freq) for freq in scanner.offered}))
    name = (scanner.interface or "the scanner") + (f" ({scanner.driver})" if scanner.driver else "")
    found = [ok(f"{name} has {count(len(scanner.offered), 'channel')} on {bands} GHz")]
    if scanner.smooths_levels:
        found.append(
            note(
                "Realtek's own driver reports APs of the last 20 s as new, and smooths their levels, so positions lag",
                f"remove {scanner.driver}, and use the kernel's driver for the chip: rtw88, rtw89 or rtl8xxxu",
            )
        )
    return found
