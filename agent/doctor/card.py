"""`wifiloc doctor --card`: how well a Wi-Fi card scans, from a minute of sweeps at rest. It names no network."""

from __future__ import annotations

import asyncio
import platform
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from wifiloc.agent import __version__
from wifiloc.agent.doctor.base import Finding, Installation, failure, note, ok
from wifiloc.agent.doctor.radio import DEAF_FIX, daemon_on_this_radio, describe_daemons, look
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import SourceFlags, open_source
from wifiloc.agent.text import count
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners import DEFAULT, RadioUnavailable

TEST_S = 60.0
LEAST_SWEEPS = 4  # with fewer, an AP that is often missed may never show
SLOW_SWEEP_S = 15.0  # a cell's survey then takes minutes
LOUD_DBM, FAINT_DBM = -70.0, -82.0  # a loud AP is missed only by a collision or a short dwell; a faint one often
SOME_MISSED, MANY_MISSED = 0.1, 0.3  # shares of loud APs; collisions cost a sound card up to the first
FROZEN_SHARE = 0.95  # of levels that equal the last; at rest, fading changes over half of them
LEAST_PAIRS = 12  # of readings in a row, for that share to mean something
NEVER_MISSED = 0.97  # a card that really listens hears a faint AP again in a smaller share of sweeps
LEAST_FAINT_READINGS = 40  # for that share to mean something
OTHER_CARD = "use another adapter or driver; docs/scanning.md lists what to expect of each"
ADDRESS_IN_NAME = re.compile(r"(?<=wlx)[0-9a-f]{12}")  # USB adapters are named after their MAC address


def examine_card(settings: Settings, on_sweep: Callable[[], object]) -> list[Finding]:
    findings = [_about("system", ok(f"wifiloc {__version__}, Linux {platform.release()}, {platform.machine()}"))]
    try:
        findings.extend(_test(settings, on_sweep))
    except RadioUnavailable as error:
        findings.append(_about("radio", failure(error.reason, error.fix)))
    except WifilocError as error:
        findings.append(_about("radio", failure(str(error))))
    findings.append(_about("verdict", _verdict(findings)))
    for finding in findings:
        finding.text = ADDRESS_IN_NAME.sub("...", finding.text)
        finding.fix = finding.fix and ADDRESS_IN_NAME.sub("...", finding.fix)
    return findings


def _test(settings: Settings, on_sweep: Callable[[], object]) -> Iterator[Finding]:
    """Through the daemon if it has this radio, since it has the privilege and would compete for the radio."""
    if daemon := daemon_on_this_radio(Installation(settings)):
        hello, status = daemon
        wanted, listens = SourceFlags(), status.notice is not None
        yield from (_about("driver", finding) for finding in describe_daemons(settings, hello, status))
    else:
        wanted = SourceFlags(settings.scanner or DEFAULT, settings.interface)
        scanner = wanted.new_scanner(settings)
        yield from (_about("driver", finding) for finding in asyncio.run(look(scanner)))
        listens = scanner.paced and scanner.live
    if listens:
        raise RadioUnavailable("wifiloc may not ask this radio to scan", "run it with sudo")
    with open_source(settings, wanted, lambda _: None) as source:
        yield from assess(_a_minute_of(source.scans, on_sweep))


def _a_minute_of(sweeps: Iterable[Scan], on_sweep: Callable[[], object]) -> list[Scan]:
    taken: list[Scan] = []
    for sweep in sweeps:
        taken.append(sweep)
        on_sweep()
        spent = (sweep.time or 0) - (taken[0].time or 0) + (taken[0].duration or 0)
        if len(taken) >= LEAST_SWEEPS and (spent >= TEST_S or sweep.time is None):
            break
    return taken


def assess(sweeps: list[Scan]) -> list[Finding]:
    by_ap: dict[str, list[Reading]] = defaultdict(list)
    for sweep in sweeps:
        for reading in sweep.fresh():
            by_ap[reading.bssid].append(reading)
    if not by_ap:
        return [_about("sweeps", failure("no sweep heard an access point", DEAF_FIX))]
    heard = list(by_ap.values())
    return [
        _about("sweeps", _speed(sweeps, len(heard))),
        _about("missed", _missed(heard, len(sweeps))),
        _about("frozen", _frozen(heard)),
        _about("cached", _cached(sweeps, heard)),
    ]


def _speed(sweeps: list[Scan], aps: int) -> Finding:
    seconds = statistics.median(sweep.duration or 0 for sweep in sweeps)
    text = f"a sweep takes {seconds:.1f} s; {count(len(sweeps), 'sweep')} heard {count(aps, 'AP')}"
    if seconds > SLOW_SWEEP_S:
        return note(f"{text}, so a survey will be slow", "disconnect from Wi-Fi while you survey")
    return ok(text)


def _missed(heard: list[list[Reading]], sweeps: int) -> Finding:
    loud = [readings for readings in heard if _usual_level(readings) >= LOUD_DBM]
    if not loud:
        return note(f"no AP is louder than {LOUD_DBM:.0f} dBm", "test again nearer to an access point")
    share = 1 - sum(map(len, loud)) / (len(loud) * sweeps)
    text = f"a sweep misses {share:.0%} of the {count(len(loud), 'loud AP')}"
    if share <= SOME_MISSED:
        return ok(text)
    return (failure if share > MANY_MISSED else note)(text, f"set `active = true` in the settings, or {OTHER_CARD}")


def _frozen(heard: list[list[Reading]]) -> Finding:
    equal = [one.rssi == other.rssi for readings in heard for one, other in pairwise(readings)]
    if len(equal) < LEAST_PAIRS:
        return note("too few readings to tell whether levels change", "test again where there are more access points")
    text = f"{statistics.fmean(equal):.0%} of the levels repeat those of the sweep before"
    if statistics.fmean(equal) >= FROZEN_SHARE:
        return failure(text, f"reload the driver or reboot; if it stays so, {OTHER_CARD}")
    return ok(text)


def _cached(sweeps: list[Scan], heard: list[list[Reading]]) -> Finding:
    """A driver's cache shows in old times, if the driver is honest, and else in faint APs that never drop out."""
    old = 1 - sum(map(len, heard)) / sum(len(sweep.aps) for sweep in sweeps)
    faint = {readings[0].bssid for readings in heard if _usual_level(readings) <= FAINT_DBM}
    listed = [faint.intersection(ap.bssid for ap in sweep.aps) for sweep in sweeps]
    stayed = [bssid in later for earlier, later in pairwise(listed) for bssid in earlier]
    if old > SOME_MISSED:
        return note(f"{old:.0%} of the readings are from before their sweep, and are not used", OTHER_CARD)
    if len(stayed) >= LEAST_FAINT_READINGS and statistics.fmean(stayed) >= NEVER_MISSED:
        return note("faint APs are hardly ever missed, so the driver seems to repeat old readings", OTHER_CARD)
    return ok("no sign of readings from a cache")


def _verdict(findings: list[Finding]) -> Finding:
    for verdict, text in (
        ("FAIL", "this card cannot be relied on"),
        ("note", "this card works, with the limits above"),
    ):
        if worst := next((finding for finding in findings if finding.verdict == verdict), None):
            return Finding(worst.verdict, "the card was not tested" if worst.subject == "radio" else text, worst.fix)
    return ok("this card suits wifiloc")


def _usual_level(readings: list[Reading]) -> float:
    return statistics.median(reading.rssi for reading in readings)


def _about(subject: str, finding: Finding) -> Finding:
    finding.subject = subject
    return finding
