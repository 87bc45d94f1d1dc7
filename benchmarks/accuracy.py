"""Measure radiomap's accuracy on the real surveys: print the tables of docs/accuracy.md.

Usage: python benchmarks/accuracy.py DATA [DATA ...]
Each building is measured with the constants that tune.py chose without it, unless --shipped is given.
"""

import argparse
import json
from collections import defaultdict
from math import dist
from pathlib import Path
from statistics import fmean, geometric_mean, median

from cases import MAPPED, ROOMS, SCAN_S, SURE, answers, cases, mapped_figures, room_figures
from msgspec.structs import replace
from tune import LEFT_OUT

from wifiloc.positioning.methods.radiomap import RadioMap
from wifiloc.positioning.methods.radiomap.tuning import Tunings
from wifiloc.positioning.model.training import fit_model

REST_SCANS = 12  # at each test spot
REST_STEP_M = 4.0  # about how far the next spot is
WALK_M_S = 1.2
WITH_STAYS = "mannheim", "hcxy", "cetc331", "library"  # they have several test scans at each spot


def trained(case, left_out):
    mapped, rooms, radius = (left_out.get(stage, {}).get(case.building, {}) for stage in ("mapped", "rooms", "radius"))
    RadioMap.tunings = Tunings(replace(Tunings().mapped, **mapped, **radius), replace(Tunings().rooms, **rooms))
    return fit_model(case.survey).model


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def summarise(name, ratios):
    print(f"Against {name}: median {median(ratios):.3f}, geometric mean {geometric_mean(ratios):.3f}")


def rooms(found, left_out):
    rows, ratios = [], []
    for case in found:
        figures, whereami = room_figures(case, answers(trained(case, left_out), case)), case.baselines["whereami"]
        ratio = (1 - figures["right"]) / (1 - whereami) if whereami < 1 else None
        shares = (figures[name] for name in ("confidence", "right of fixes", "sure and wrong", "unknown"))
        flaps = f"{figures['flaps']:.0f}" if case.kind == "home" and figures["flaps"] else ""
        first = case.name, f"{figures['right']:.1%}", f"{whereami:.1%}", f"{ratio:.2f}" if ratio else ""
        rows.append([*first, flaps, *(f"{share:.1%}" for share in shares)])
        ratios += [ratio] * (case.kind == "home")
    header = "Case | Right | whereami | Ratio of errors | Flaps | Confidence | Fixes right | Sure and wrong | Unknown"
    table("Rooms", header.split(" | "), rows)
    summarise("whereami, in homes and offices", ratios)


def coordinates(found, left_out):
    rows, stays, ratios = [], [], []
    for case in found:
        model, baselines = trained(case, left_out), dict(case.baselines)
        figures, whereami = mapped_figures(model, answers(model, case)), baselines.pop("whereami")
        error, best = figures["error"], min(baselines.values())
        metres = error, model.summary.expected.mean_error, best, error / best, whereami, error / whereami
        shares = (figures[name] for name in ("floor", "in radius", "in ellipse", "ellipse over circle", "unknown"))
        rows.append([case.name, *(f"{one:.2f}" for one in metres), *(f"{one:.0%}" for one in shares)])
        ratios += [(error / best, error / whereami)] * (case.kind in MAPPED)
        if case.name in WITH_STAYS or case.kind == "walk":
            stays.append(tracking(model, case))
    header = "Case | Error | Expected | Best baseline | Ratio | whereami | Ratio | Floor | In radius | In ellipse"
    table("With coordinates", [*header.split(" | "), "Its area", "Unknown"], rows)
    for name, column in zip(("the best baseline", "whereami"), zip(*ratios, strict=True), strict=True):
        summarise(name, column)
    table("Tracking", ["Case", "Single scans", "Tracked", "Change", "In radius"], stays)


def tracking(model, case):
    scans = case.test if case.kind == "walk" else stays_at_test_spots(case.test)
    case = case._replace(test=[scan for scan in scans if len(model.aps.hear(scan).ap)])
    single, tracked = (mapped_figures(model, answers(model, case._replace(kind=kind))) for kind in MAPPED)
    errors = f"{single['error']:.2f}", f"{tracked['error']:.2f}", f"{tracked['error'] / single['error'] - 1:+.0%}"
    return case.name, *errors, f"{tracked['in radius']:.0%}"


def not_surveyed(found, left_out):
    rows = []
    for case in found:
        positions = [position for _, position in answers(trained(case, left_out), case)]
        unknown = fmean(one.state == "unknown" for one in positions)
        rows.append([case.name, f"{unknown:.1%}", f"{fmean((one.confidence or 0) >= SURE for one in positions):.1%}"])
    table("Where nobody surveyed", ["Case", "Unknown", "Sure"], rows)


def stays_at_test_spots(scans):
    """A few scans at each spot, and then a silent walk to one nearby."""
    by_spot = defaultdict(list)
    for scan in scans:
        by_spot[scan.floor, scan.x, scan.y].append(scan)
    here, time = next(iter(by_spot)), 0
    while by_spot:
        metres = {spot: dist(spot[1:], here[1:]) + 50 * abs(spot[0] - here[0]) for spot in by_spot}
        here = min(metres, key=lambda spot: abs(metres[spot] - REST_STEP_M))
        time += max(metres[here] / WALK_M_S - SCAN_S, 0)
        for scan in by_spot.pop(here)[:REST_SCANS]:
            yield replace(scan, time=(time := time + SCAN_S))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    parser.add_argument("--shipped", action="store_true", help="use the constants that all buildings chose")
    args = parser.parse_args()
    chosen = {} if args.shipped else json.loads(LEFT_OUT.read_text())
    rooms(cases(args.data[::-1], ROOMS), chosen)
    coordinates(cases(args.data, (*MAPPED, "revisit")), chosen)
    not_surveyed(cases(args.data, ("away", "elsewhere", "skipped")), chosen)
