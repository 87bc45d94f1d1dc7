"""Any file that wifiloc reads, or a site, as arrays for scikit-learn."""

from __future__ import annotations

import os
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import canonical_bssid
from wifiloc.positioning.site.cell_rows import cell_of
from wifiloc.scanners.formats import ReadOptions, ScanFile
from wifiloc.scanners.formats.extent import Extent
from wifiloc.scanners.formats.source import blaming

__all__ = ["ScanArrays", "read_arrays"]


@dataclass(frozen=True)
class ScanArrays:
    """One row a scan, in the file's order. What a scan does not say is NaN or an empty string."""

    X: NDArray[np.float32]  # scans by APs, in dBm, with NaN for not heard
    bssids: list[str]  # of X's columns
    xy: NDArray[np.float64]  # metres
    floor: NDArray[np.float64]
    room: NDArray[np.str_]
    cell: NDArray[np.str_]  # with its place, as in `office/42`, so it groups the scans of one spot
    place: NDArray[np.str_]
    device: NDArray[np.str_]
    time: NDArray[np.float64]
    skipped: dict[str, int]  # what the file holds besides, as `import` would list it
    unused: list[str]  # its other columns or keys


def read_arrays(
    path: str | os.PathLike[str],
    *,
    bssids: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    quality_scale: str | None = None,
) -> ScanArrays:
    """`bssids` gives X these columns, such as those of the training data. The other options are those of `import`."""
    file = ScanFile(Path(os.path.expanduser(path)), ReadOptions(quality_scale, columns or {}))  # noqa: PTH111
    numbers: dict[str, int] = {}
    aps, levels, counts, labels, extent = array("i"), array("f"), [], [], Extent()
    for scan in file:
        if scan.visit_kind == "pending":
            file.skipped["scans of checks that were not learned from"] += 1
            continue
        allowed = scan.without_opted_out()
        fresh = allowed.fresh()
        file.skipped["readings of APs that opt out with _nomap"] += len(scan.aps) - len(allowed.aps)
        file.skipped["readings from before their scan"] += len(allowed.aps) - len(fresh)
        aps.extend([numbers.setdefault(ap.bssid, len(numbers)) for ap in fresh])
        levels.extend([ap.rssi for ap in fresh])
        counts.append(len(fresh))
        cell = cell_of(scan) if scan.cell or scan.x is not None else Cell(scan.place or UNNAMED_PLACE, "")
        labels.append((cell, scan.device, scan.time))
        extent.hear(scan)
    with blaming(file.path):
        extent.check()
        if not numbers:
            raise BadInput("it holds no readings in dBm")
    names = sorted(numbers) if bssids is None else [canonical_bssid(str(bssid)) for bssid in bssids]
    wanted = {name: column for column, name in enumerate(names)}
    column = np.array([wanted.get(name, -1) for name in numbers])[np.asarray(aps)]
    kept = column >= 0
    file.skipped["readings of other APs than `bssids`"] += int((~kept).sum())
    table = np.full((len(counts), len(names)), np.nan, np.float32)
    table[np.repeat(np.arange(len(counts)), counts)[kept], column[kept]] = np.asarray(levels)[kept]
    cells, devices, times = zip(*labels, strict=True)
    return ScanArrays(
        X=table,
        bssids=names,
        xy=np.array([(cell.x, cell.y) for cell in cells], np.float64),
        floor=np.array([cell.floor for cell in cells], np.float64),
        room=np.array([cell.effective_room or "" for cell in cells]),
        cell=np.array([cell.label if cell.name else "" for cell in cells]),
        place=np.array([cell.place for cell in cells]),
        device=np.array([device or "" for device in devices]),
        time=np.array(times, np.float64),
        skipped=dict(+file.skipped),
        unused=list(file.unused),
    )
