"""How many scans a cell needs, and how often `survey` doubts the user, on real surveys.

python benchmarks/surveying.py DATA_FOLDER [stopping] [doubting] [second_building]
"""

import math
import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from wifiloc.agent.surveying.visit import DOUBTED_SCANS
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.queries import last_scan_number
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.second_building import KnownAps
from wifiloc.positioning.surveying.stop_rule import StopRule
from wifiloc.positioning.surveying.wrong_cell import Lookalikes
from wifiloc.scanners.formats import ReadOptions, ScanFile

REPEATED = ["mannheim", "hcxy", "library", "glover-phones", "rooms-uci", "rooms-find3"]  # many scans a cell
SITES = [*REPEATED, "uji", "tampere", "tut6", "cetc331", "engr0-phones", "mall"]
COUNTS = (1, 2, 4, 8, 16)
TRIALS = 200
VISIT_SCANS = 5
WRONG_BY_M = 15


def read(folder, name, part):
    return list(ScanFile(folder / f"{name}.{part}.jsonl.xz", ReadOptions(), ids=True))


def by_cell(scans):
    cells = defaultdict(list)
    for scan in scans:
        cells[Cell("", scan.cell or f"{scan.x},{scan.y}@{scan.floor}", scan.x, scan.y, scan.floor)].append(scan)
    return {cell: [replace(scan, cell=cell.name) for scan in scans] for cell, scans in cells.items()}


def score(visits, tests):
    """The mean error in metres, or for rooms the share right."""
    model = fit_model(Survey.from_scans(scan for scans in visits for scan in scans)).model
    answers = [(scan, position.guess or position) for scan in tests for position in [model.locate(scan)]]
    if tests[0].x is None:
        return f"{fmean(scan.cell == answer.cell for scan, answer in answers):.0%}"
    return f"{fmean(math.hypot(a.x - scan.x, a.y - scan.y) for scan, a in answers if a.x is not None):.2f}"


def until_enough(cell, scans):
    enough = StopRule(cell)
    for number, scan in enumerate(scans, 1):
        enough.add(scan)
        if number >= enough.target:
            return scans[:number]
    return scans


def stopping(folder):
    print("| Site |", " | ".join(map(str, COUNTS)), "| All (scans) | The rule (scans) | 4 spread over all |")
    for name in REPEATED:
        cells, tests = by_cell(read(folder, name, "survey")), read(folder, name, "test")
        most = max(map(len, cells.values()))
        row = [score([scans[:n] for scans in cells.values()], tests) if n <= most else "" for n in COUNTS]
        for visits in list(cells.values()), [until_enough(*visit) for visit in cells.items()]:
            row.append(f"{score(visits, tests)} ({fmean(map(len, visits)):.1f})")
        row.append(score([scans[:: max(len(scans) // 4, 1)][:4] for scans in cells.values()], tests))
        print(f"| {name} |", " | ".join(row), "|", flush=True)


def doubted(survey, cell, scans):
    lookalikes = Lookalikes(survey, cell)
    return any(lookalikes.add(scan) for scan in scans[:VISIT_SCANS])


def is_wrong(cell, other):
    return cell.name != other.name and (cell.x is None or cell.distance(other) >= WRONG_BY_M)


def share(outcomes):
    return f"{sum(outcomes)}/{len(outcomes)}" if outcomes else ""


def doubting(folder):
    print("| Site | Right, first survey | Right, later | Wrong, first survey | Wrong, later |")
    totals = [[], [], [], []]
    for name in SITES:
        draw = random.Random(0)
        cells = by_cell(read(folder, name, "survey"))
        survey = Survey.from_scans(scan for scans in cells.values() for scan in scans)
        order = {cell.name: number for number, cell in enumerate(survey.cells)}
        later = by_cell(read(folder, name, "test"))
        outcomes = [], [], [], []
        # In the first survey only the earlier cells are known; later, with other days and phones, all are.
        firsts = [(cell, scans) for cell, scans in cells.items() if order.get(cell.name)]
        laters = [
            (cell, scans[start : start + VISIT_SCANS])
            for cell, scans in later.items()
            for start in range(0, len(scans), VISIT_SCANS)
        ]
        for column, visits in enumerate((firsts, laters)):
            for cell, scans in draw.sample(visits, min(TRIALS, len(visits))):
                known = survey if column else survey.take(np.flatnonzero(survey.cell < order[cell.name]))
                outcomes[column].append(doubted(known, cell, scans))
                if others := [other for other in cells if other.floor == cell.floor and is_wrong(cell, other)]:
                    outcomes[column + 2].append(doubted(known, draw.choice(others), scans))
        print(f"| {name} |", " | ".join(map(share, outcomes)), "|", flush=True)
        totals = [total + column for total, column in zip(totals, outcomes, strict=True)]
    print("| All |", " | ".join(map(share, totals)), "|")


def objected(known, cell, scans):
    heard = {ap.bssid for scan in scans[:DOUBTED_SCANS] for ap in scan.fresh()}
    return bool(heard and known.objection(cell, heard))


def second_building(folder):
    """The other building is the next site of the list, with the cell's two loudest APs carried along."""
    print("| Site | Same building, first survey | Same building, later | Another building |")
    totals = [[], [], []]
    for name, other in zip(SITES, [*SITES[1:], SITES[0]], strict=True):
        draw, outcomes = random.Random(0), ([], [], [])
        cells, away = by_cell(read(folder, name, "survey")), list(by_cell(read(folder, other, "test")).values())
        tried = set(draw.sample(list(cells), min(TRIALS, len(cells))))
        with Store.in_memory() as store:
            firsts = {}
            for cell, scans in cells.items():
                firsts[cell] = last_scan_number(store)
                add_scans(store, scans[:VISIT_SCANS])
            outcomes[0].extend(objected(KnownAps(store, firsts[cell]), cell, cells[cell]) for cell in tried)
            known, later = KnownAps(store), list(by_cell(read(folder, name, "test")).items())
            outcomes[1].extend(objected(known, *visit) for visit in draw.sample(later, min(TRIALS, len(later))))
            for cell in tried:
                carried = sorted(cells[cell][0].aps, key=lambda ap: -ap.rssi)[:2]
                scans = [[replace(ap, bssid=f"away {ap.bssid}") for ap in scan.aps] for scan in draw.choice(away)[:2]]
                outcomes[2].append(objected(known, cell, [Scan(aps=aps + carried) for aps in scans]))
        print(f"| {name} |", " | ".join(map(share, outcomes)), "|", flush=True)
        totals = [total + column for total, column in zip(totals, outcomes, strict=True)]
    print("| All |", " | ".join(map(share, totals)), "|")


if __name__ == "__main__":
    for table in (stopping, doubting, second_building):
        if table.__name__ in sys.argv[2:] or not sys.argv[2:]:
            table(Path(sys.argv[1]))
            print()
