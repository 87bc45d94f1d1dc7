"""What a model says about itself. Readable without numpy, so that `status` starts quickly."""

from __future__ import annotations

import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from wifiloc.positioning.cell import Cell, point_text
from wifiloc.positioning.cleaning import NONE
from wifiloc.positioning.errors import NoModel
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.limits import MAX_FILE_BYTES, MAX_TIME_S
from wifiloc.positioning.site.folder import Site

MODEL_FORMAT = 2  # raise it when saved arrays change their meaning, and add the step to migration.py
SUMMARY_MEMBER = "summary.json"
# What reading and unpacking a damaged file can raise.
DAMAGE = (zipfile.BadZipFile, zlib.error, msgspec.DecodeError, OSError, EOFError, LookupError, ValueError, RuntimeError)


class Expected(Struct, omit_defaults=True, kw_only=True):
    """Accuracy on survey scans that the fit had not seen."""

    split: str
    optimistic: bool
    scans: int
    mean_error: float | None = None  # metres
    median_error: float | None = None
    p90_error: float | None = None
    right_room: float | None = None  # shares, from 0 to 1
    right_floor: float | None = None


class Suggestion(Struct, frozen=True):
    """Where another visit would lower the error: a cell, or a gap between cells."""

    place: str
    floor: int | None
    x: float | None
    y: float | None
    cell: str | None  # None in a gap
    why: str

    @property
    def where(self) -> str:
        if self.cell is not None:
            return Cell(self.place, self.cell).label
        floor = "" if self.floor is None else f" on floor {self.floor}"
        return point_text(self.x or 0, self.y or 0) + floor + (f" of {self.place}" if self.place else "")


class Summary(Struct, kw_only=True):
    format: int = MODEL_FORMAT
    id: str = ""  # names this training run, the same on every device that has a copy
    site: str | None = None  # the id of the survey that it was trained on; format 1 has none
    method: str
    params: dict[str, Any] = field(default_factory=dict)
    cleaning: str = NONE
    cleaning_params: dict[str, Any] = field(default_factory=dict)
    self_calibrated: bool = True  # the method gives its own radius and confidence; otherwise `expected` does
    revision: int = 0  # of the survey that it was trained on
    trained: Annotated[float, Meta(ge=0, le=MAX_TIME_S)]  # Unix time
    scans: int
    cells: int
    aps: int
    expected: Expected | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    unwanted: list[str] = []  # digests of the BSSIDs that opted out or that the user ignores: they are never learned
    anchors: dict[str, Anchor] = field(default_factory=dict)  # by place
    marks: list[Suggestion] = []  # the best first
    remarks: list[str] = []  # sentences on what surveying cannot mend, and on why there is no estimate

    def __post_init__(self) -> None:
        # It comes from fields that every format has. The date lets people see which of two models is newer.
        if not self.id:
            checksum = zlib.crc32(f"{self.trained!r} {self.method} {self.scans} {self.aps}".encode())
            self.id = f"{time.strftime('%Y%m%d', time.gmtime(self.trained))}-{checksum:08x}"


class _Format(Struct):
    format: int


class UnusableModel(NoModel):
    def __init__(self, path: Path, fault: str) -> None:
        surveyed = Site(path.parent).survey_path.exists()
        remedy = "run `wifiloc train` to rebuild it" if surveyed else "`wifiloc import` a sound one"
        super().__init__(f"{path} {fault}: {remedy}")
        self.fault = fault


@contextmanager
def open_model(path: Path) -> Iterator[tuple[Summary, zipfile.ZipFile]]:
    """Any sign of damage, also inside the block, becomes NoModel."""
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(SUMMARY_MEMBER)
            if not 1 <= msgspec.json.decode(text, type=_Format).format <= MODEL_FORMAT:
                raise UnusableModel(path, "was made by another version of wifiloc")
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise UnusableModel(path, f"unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GB")
            yield msgspec.json.decode(text, type=Summary), archive
    except (FileNotFoundError, NotADirectoryError):
        surveyed = Site(path.parent).survey_path.exists()
        step = "`wifiloc train`" if surveyed else "`wifiloc survey --cell NAME`, or `wifiloc import FILE` and `train`"
        raise NoModel(f"{path.parent} has no model yet: run {step}") from None
    except PermissionError:
        raise NoModel(f"{path}: permission denied; `wifiloc doctor` says how to get it") from None
    except MemoryError:
        raise UnusableModel(path, "needs more memory than is free") from None
    except DAMAGE as error:
        raise UnusableModel(path, f"is damaged ({error})") from error


def read_summary(path: Path) -> Summary:
    with open_model(path) as (summary, _):
        return summary
