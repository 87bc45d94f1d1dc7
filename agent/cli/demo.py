from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wifiloc.agent.cli.terminal import progress, say, show
from wifiloc.agent.cli.train import train_and_tell
from wifiloc.agent.text import count, describe
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site

if TYPE_CHECKING:
    from wifiloc.scanners.simulated import Building, SimulatedScanner

SPEED = 30  # times real time: a walk through eight rooms in four seconds
POSITIONS = 40  # once round the building


@click.command()
@click.option("--keep", type=click.Path(path_type=Path), metavar="DIR", help="Keep the demo's site in this new folder.")
def demo(keep: Path | None) -> None:
    """Try it all on a simulated building; no Wi-Fi card needed.

    Surveys the building, trains, starts a daemon, and shows the positions read from its socket. Your own site is
    left alone.

    \b
    Example:
      wifiloc demo
      wifiloc demo --keep demo-site && wifiloc --site demo-site report
    """
    import asyncio
    import tempfile

    from wifiloc.positioning.site.intake import add_scans
    from wifiloc.positioning.site.store import Store
    from wifiloc.scanners.simulated import Building

    if keep and keep.exists() and any(keep.iterdir()):
        raise WifilocError(f"{keep} is not empty: name a new folder, so that no real survey gets simulated scans")
    building = Building()
    with tempfile.TemporaryDirectory(prefix="wifiloc-") as scratch:
        site = Site(keep or Path(scratch, "site"))
        say(f"A simulated floor of {building.width:g} by {building.depth:g} m, with {count(len(building.aps), 'AP')}.")
        with Store.open(site, create=True) as store, progress("Surveying"):
            tally = add_scans(store, building.survey(spacing=2.0))
        say(f"Surveyed {count(len(tally.cells), 'cell')} in {count(building.columns * building.rows, 'room')}.")
        train_and_tell(site)
        say("Another device now walks through it. The daemon's socket says:")
        asyncio.run(_walk(building, site))
    say("For your own rooms: run `wifiloc survey --cell kitchen` in each, then `wifiloc locate`.")


async def _walk(building: Building, site: Site) -> None:
    import asyncio

    from wifiloc.agent.daemon.private import own_daemon
    from wifiloc.agent.settings import Settings
    from wifiloc.scanners import ScannerOptions
    from wifiloc.scanners.simulated import SimulatedScanner

    scanner = SimulatedScanner(ScannerOptions(speed=SPEED), building)
    async with own_daemon(Settings(site=site.folder), "simulated", lambda: scanner) as (settings, running):
        if running.done():
            running.result()
        await asyncio.to_thread(_follow, settings.socket, scanner)


def _follow(socket: Path, scanner: SimulatedScanner) -> None:
    import math
    from itertools import islice

    from wifiloc.agent.client.blocking import Client

    errors, rooms = [], []
    with Client(socket) as client:
        for position in islice((one for one in client if one.scans), POSITIONS):
            spot = scanner.spot_at(position.time or 0.0)
            room = scanner.building.room_at(spot)
            truth = f"really {room}"
            rooms.append(position.room == room)
            if position.x is not None and position.y is not None:
                errors.append(math.hypot(position.x - spot.x, position.y - spot.y))
                truth += f", {errors[-1]:.1f} m off"
            show(f"  {describe(position):62}  {truth}")
            sys.stdout.flush()
    if errors:
        show(f"Mean error {sum(errors) / len(errors):.1f} m; the right room {sum(rooms)} times in {len(rooms)}.")
