"""From findings to HTML."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from wifiloc.agent import __version__
from wifiloc.agent.report.accuracy import Cdf, room_table
from wifiloc.agent.report.findings import Findings, study
from wifiloc.agent.report.floors import Floor, floors
from wifiloc.agent.report.shades import SHARE, SIGNAL, error_shades
from wifiloc.agent.report.signals import Signal, signals
from wifiloc.agent.text import count, plain
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.model.expected import why_no_estimate
from wifiloc.positioning.site.folder import Site

MOST_CONFUSIONS = 12  # the worst come first
MOST_CELL_ROWS = 400  # and cells that name themselves under the pointer; `wifiloc cells` lists any number
MOST_ROOM_COLUMNS = 30


class SignalMap(NamedTuple):
    signal: Signal
    floor: Floor  # where it is loudest
    paths: list[tuple[str, str]]


def render(site: Site, aps: Sequence[str] = ()) -> str:
    """`aps` are the BSSIDs or SSIDs to draw, if not the main ones."""
    findings = study(site)
    survey, trained, drawn = findings.survey, findings.trained, floors(findings)
    held_out, summary = findings.held_out, trained.model.summary if trained else None
    expected = summary.expected if summary else None
    heard = signals(survey, aps) if survey else []
    errors = findings.cell_errors
    shades = error_shades(float(np.quantile(list(errors.values()), 0.9))) if errors else None
    rooms = [one for one in findings.coverage if one.cell.x is None]
    return (
        _templates()
        .get_template("report.html")
        .render(
            name=site.folder.name,
            version=__version__,
            today=time.strftime("%Y-%m-%d"),
            findings=findings,
            survey=survey,
            summary=summary,
            expected=expected,
            no_estimate=survey and not findings.problem and why_no_estimate(survey, expected),
            marks=summary.marks if summary else [],
            floors=drawn,
            states={one.cell: one.state for one in findings.coverage},
            state_counts=Counter(one.state for one in findings.coverage),
            scans={one.cell: one.scans for one in findings.coverage},
            rooms=rooms,
            error_shades=shades,
            cell_shades={cell: shades.of(metres) for cell, metres in errors.items()} if shades else {},
            cdf=Cdf(findings.errors[1]) if len(findings.errors[1]) else None,
            room_table=room_table(survey, held_out) if survey and held_out and expected else None,
            signals=heard,
            chosen_aps=bool(aps),
            signal_maps=list(_signal_maps(heard, drawn)),
            signal_rooms=_rooms_that_hear(findings, heard),
        )
    )


def _signal_maps(heard: list[Signal], drawn: list[Floor]) -> Iterator[SignalMap]:
    floor_of = {cell: floor for floor in drawn for cell in floor.cells}
    for signal in heard:
        if mapped := {cell: level for cell, level in signal.levels.items() if cell in floor_of}:
            floor = floor_of[max(mapped, key=mapped.__getitem__)]
            yield SignalMap(signal, floor, floor.paths({cell: SIGNAL.of(level) for cell, level in mapped.items()}))


def _rooms_that_hear(findings: Findings, heard: list[Signal]) -> list[Cell]:
    rooms = (one.cell for one in findings.coverage if one.cell.x is None)
    return [room for room in rooms if any(room in signal.levels for signal in heard)][:MOST_ROOM_COLUMNS]


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Escaping stops markup, but not a direction mark in a name from turning the figures beside it round.
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    templates.filters["count"] = count
    templates.filters["day"] = lambda seconds: time.strftime("%Y-%m-%d", time.localtime(seconds))
    templates.filters["percent"] = "{:.0%}".format
    templates.filters["metres"] = "{:.1f} m".format
    templates.globals.update(SIGNAL=SIGNAL, SHARE=SHARE, MOST_CONFUSIONS=MOST_CONFUSIONS, MOST_CELL_ROWS=MOST_CELL_ROWS)
    return templates
