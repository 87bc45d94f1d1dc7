"""The file of what the daemon has learned: counts by AP and spot, with no times and no order.

Its folder is all that the service may write. Commands prune the file, and a running daemon then reloads it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Megahertz, Metres
from wifiloc.positioning.site.folder import Site

MOST_BYTES = 64 << 20  # unpacked; the learner's own bounds keep it under a quarter of this

CellName = tuple[str, str]  # the place, and the cell's name
Stage = Literal["heard", "learned", "doubted"]  # not mapped yet; mapped; mapped elsewhere, but it may have moved


class LearnedSpot(Struct, array_like=True):
    """Named by what outlasts retraining. The spots of a cell without coordinates are numbered along x."""

    place: str
    cell: str
    x: Metres
    y: Metres


class LearnedAp(Struct, array_like=True):
    bssid: str
    ssid: str | None
    freq: Megahertz
    stage: Stage
    surveyed_in: str | None  # the cell where the survey had it loudest, if it had it: a newer survey changes this
    # A byte for each spot:
    tries: bytes  # scans of its channel
    heard: bytes
    level: bytes  # the mean, in half decibels below 0 dBm


class Learned(Struct):
    format: Literal[1] = 1
    landmarks: list[str] = []  # the survey's main APs, which tell whether a new model is of the same building
    spots: list[LearnedSpot] = []
    aps: list[LearnedAp] = []
    vanished: list[str] = []
    moved: list[str] = []  # and not yet learned again
    opted_out: list[str] = []  # digests of the BSSIDs that were heard with `_nomap`

    def holds_aps(self) -> bool:
        return bool(self.aps or self.vanished or self.moved or self.opted_out)

    def __post_init__(self) -> None:
        if any(len(column) != len(self.spots) for ap in self.aps for column in (ap.tries, ap.heard, ap.level)):
            raise ValueError("an AP's counts do not match the spots")


def learned_path(site: Site) -> Path:
    return site.folder / "learned" / "aps.bin"


def read_learned(site: Site) -> Learned:
    path = learned_path(site)
    try:
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(path.read_bytes(), MOST_BYTES), type=Learned)
    except (FileNotFoundError, NotADirectoryError):
        return Learned()
    except OSError as error:
        raise WifilocError(f"{path}: {error.strerror}") from error
    except (zlib.error, msgspec.DecodeError, UnicodeError) as error:
        raise WifilocError(f"{path} is damaged ({error}): `wifiloc aps forget` starts it afresh") from error


@contextmanager
def change_learned(site: Site) -> Iterator[Callable[[Learned], None]]:
    """Gives the function that writes the file. No other process writes it inside the block."""
    path = learned_path(site)
    folder = site.subfolder(path.parent.name)

    def write(learned: Learned) -> None:
        with folder.replacing(path) as file:
            file.write(zlib.compress(msgspec.msgpack.encode(learned), 1))

    with folder.lock("learn"):
        yield write


def forget_all_learned(site: Site) -> None:
    """It leaves an empty file, so that a daemon that has saved nothing yet forgets too."""
    with change_learned(site) as write:
        write(Learned())


def forget_learned(site: Site, bssids: Collection[str] = (), cells: Collection[CellName] = ()) -> None:
    """Erase all that was learned about these APs, and in these cells."""

    def pruned(learned: Learned) -> Learned:
        keep = [(spot.place, spot.cell) not in cells for spot in learned.spots]
        gone = set(bssids)
        for ap in learned.aps:
            ap.tries, ap.heard, ap.level = (bytes(compress(column, keep)) for column in (ap.tries, ap.heard, ap.level))
            if any(ap.surveyed_in == name for _, name in cells):
                ap.surveyed_in = ""
        aps = [ap for ap in learned.aps if ap.bssid not in gone and any(ap.heard)]
        gone |= {ap.bssid for ap in learned.aps} - {ap.bssid for ap in aps}

        def without_gone(names: list[str]) -> list[str]:
            return [] if cells else [name for name in names if name not in gone]  # any may be of those cells alone

        return Learned(
            opted_out=learned.opted_out,
            landmarks=without_gone(learned.landmarks),
            spots=list(compress(learned.spots, keep)),
            aps=aps,
            vanished=without_gone(learned.vanished),
            moved=without_gone(learned.moved),
        )

    if bssids or cells:
        _edit(site, pruned)


def rename_learned(site: Site, names: Mapping[CellName, CellName]) -> None:
    def renamed(learned: Learned) -> Learned:
        for spot in learned.spots:
            spot.place, spot.cell = names.get((spot.place, spot.cell), (spot.place, spot.cell))
        by_name = {old: new for (_, old), (_, new) in names.items()}
        for ap in learned.aps:
            ap.surveyed_in = by_name.get(ap.surveyed_in or "", ap.surveyed_in)
        return learned

    _edit(site, renamed)


def _edit(site: Site, edit: Callable[[Learned], Learned]) -> None:
    if learned_path(site).parent.is_dir():
        with change_learned(site) as write:
            try:
                learned = edit(read_learned(site))
            except WifilocError:
                learned = Learned()  # a damaged file may still hold what must be erased
            write(learned)
