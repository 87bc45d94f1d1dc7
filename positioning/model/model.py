"""A trained model, and the one path from scans to a position."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard, time_heard
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.methods import method_class
from wifiloc.positioning.methods.base import Arrays, Method, nothing_surveyed_heard
from wifiloc.positioning.methods.predictions import Predictions, checked_table
from wifiloc.positioning.model.channel_plan import ApWorth
from wifiloc.positioning.model.elsewhere import COMPANY_ARRAY, Surroundings, somewhere_else
from wifiloc.positioning.model.learning import learning_for
from wifiloc.positioning.model.migration import migrated
from wifiloc.positioning.model.summary import MODEL_FORMAT, SUMMARY_MEMBER, Summary, open_model
from wifiloc.positioning.model.track import USUAL_PAUSE_S, Track
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.learned import Learned

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from wifiloc.positioning.model.pipeline import Pipeline

CATALOGUE_MEMBER = "catalogue.json"


class Catalogue(Struct):
    """The names behind the numbers in a method's arrays."""

    cells: list[Cell]
    bssids: list[str]
    freqs: list[int]
    ap_worth: ApWorth
    arrays: list[str]  # a zip's own list of members has no checksum
    allowed_nomap: list[str] | None = None  # the APs that were surveyed as `_nomap`; 0.1.0 did not note them
    ssids: list[str | None] = []  # by AP; models from before 0.2.0 have none


class Model:
    def __init__(self, summary: Summary, catalogue: Catalogue, arrays: Arrays) -> None:
        self.summary = summary
        self.catalogue = catalogue
        self.cells = catalogue.cells
        self.aps = ApIndex(catalogue.bssids, np.array(catalogue.freqs, dtype=np.int32))
        if catalogue.allowed_nomap is not None:
            self.aps.allowed_nomap = set(catalogue.allowed_nomap)
        self.aps.familiar = summary.ignored
        self.origin: tuple[Model, Learned] | None = None  # of one with learned APs: the survey's model, and those
        self._arrays = arrays
        self.surroundings = Surroundings(arrays[COMPANY_ARRAY], self.aps)
        self.method: Method[Any] | Pipeline
        if summary.self_calibrated:
            kind = method_class(summary.method)
            self.method = kind(arrays, msgspec.convert(summary.params, kind.params_type), self.cells, self.aps)
        else:
            from wifiloc.positioning.model import pipeline

            self.method = pipeline.Pipeline(summary, arrays, self.cells, self.aps)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin:
            return Model.with_learned, self.origin
        return Model, (self.summary, self.catalogue, self._arrays)  # a method may hold what pickle cannot

    def allow_nomap(self, names: Iterable[str]) -> None:
        """Use these SSIDs and BSSIDs even if they have taken `_nomap` since the survey."""
        self.aps.allowed_nomap = {*self.aps.allowed_nomap, *names}

    def locate(self, scans: Scan | Iterable[Scan]) -> Position:
        """One position from one scan, or from several taken at one spot."""
        if isinstance(scans, Scan):
            return self.locate_heard([self.aps.hear(scans)])
        given = list(scans) if isinstance(scans, Iterable) else [scans]
        if not all(isinstance(scan, Scan) for scan in given):
            raise BadInput(
                f"locate takes a Scan or a list of them, not this {type(scans).__name__}: give a table of scans by APs "
                "to `predict`, and make a Scan from a dict with `Scan.from_dict`"
            )
        return self.locate_heard([self.aps.hear(scan) for scan in given])

    def predict(self, levels: ArrayLike, bssids: Sequence[str] | None = None) -> Predictions:
        """Locate each row of a table of scans by APs on its own. Levels are dBm, with NaN for not heard.

        `bssids` names the columns, unless the table is a DataFrame that does. An AP that the survey lacks counts
        as evidence of being elsewhere.
        """
        table, names = checked_table(levels, bssids)
        numbers = np.array([self.aps.numbers.get(name, -1) for name in names], dtype=np.intp)
        known = np.full((len(table), len(self.aps)), np.nan, dtype=np.float32)
        known[:, numbers[numbers >= 0]] = table[:, numbers >= 0]
        known[self.surroundings.rule_out_rows(known, np.isfinite(table[:, numbers < 0]).sum(axis=1))] = np.nan
        if isinstance(self.method, Method) and (predictions := self.method.predict(known)):
            return predictions
        scans = (Heard(ap := np.flatnonzero(np.isfinite(row)), row[ap], (), None) for row in known)
        positions = [self.method.locate([heard]) if len(heard.ap) else nothing_surveyed_heard() for heard in scans]
        return Predictions.of(positions, self.cells)

    def locate_heard(self, scans: Sequence[Heard]) -> Position:
        if useful := [heard for heard in scans if len(heard.ap) and not self.surroundings.rule_out(heard)]:
            position = self.method.locate(useful)
        else:
            position = somewhere_else() if any(len(heard.ap) for heard in scans) else nothing_surveyed_heard()
        position.scans = len(scans)
        return self.completed(position, scans)

    def track(self, longest_pause: float = USUAL_PAUSE_S, *, learn: bool = True) -> Track:
        """Follow one device: give each of its scans, in order, to the result's `update`.

        `longest_pause` is the most seconds that the device waits between scans. With `learn`, the track maps new and
        moved APs in its own memory; this model stays as it is.
        """
        surveyed, learned = self.origin or (self, Learned())
        return Track(surveyed, longest_pause, learned if learn else None)

    def with_learned(self, learned: Learned) -> Model:
        """A model that also knows the APs that the daemon has learned."""
        learning = learning_for(self, learned) if learned.holds_aps() else None
        if learning is None:
            return self
        learning.model.origin = self, learned
        return learning.model

    def completed(self, position: Position, scans: Sequence[Heard]) -> Position:
        """A method's answer with its time, its number of APs, and its latitude and longitude."""
        if position.time is None or position.state != "fix":
            position.time = time_heard(scans)
        position.scans = position.scans or len(scans)
        position.aps = len(scans[0].ap) if len(scans) == 1 else len({n for heard in scans for n in heard.ap.tolist()})
        anchor = self.summary.anchors.get(position.place or UNNAMED_PLACE)
        if anchor and position.x is not None and position.y is not None:
            position.lat, position.lon = anchor.lat_lon(position.x, position.y)
        return position

    def write(self, file: BinaryIO) -> None:
        """As an .npz of plain arrays, with two JSON members."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(SUMMARY_MEMBER, msgspec.json.encode(replace(self.summary, format=MODEL_FORMAT)))
            archive.writestr(CATALOGUE_MEMBER, msgspec.json.encode(replace(self.catalogue, arrays=list(self._arrays))))
            for name, array in self._arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)

    @staticmethod
    def load(path: Path) -> Model:
        with open_model(path) as (summary, archive):
            catalogue = msgspec.json.decode(archive.read(CATALOGUE_MEMBER), type=Catalogue)
            arrays = {
                name: np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                for name in catalogue.arrays
            }
            return Model(summary, catalogue, migrated(arrays, summary))
