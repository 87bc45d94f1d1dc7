"""Measure radiomap's accuracy on the public surveys: print the tables of docs/accuracy.md.

Usage: python benchmarks/accuracy.py DATA [PART ...]
DATA holds cases.tsv, NAME.survey.jsonl.xz and NAME.test.jsonl.xz; docs/accuracy.md describes them.
"""

import argparse
import csv
import math
import random
from collections import defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean, geometric_mean, median

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.simulated import Building, Device, Spot

SCAN_S = 3.0
STAYS, STAY_SCANS, MOVE_SCANS = 400, 50, 3
REST_SCANS = 12  # at each test spot
REST_STEP_M = 4.0  # about how far the next spot is
WALK_M_S = 1.2
REMOVALS = 20
HOMES, HOME_SCANS = 20, 15
OTHER_DEVICE = Device("other", gain=-4)


@cache
def read(data, name):
    return list(ScanFile(data / f"{name}.jsonl.xz"))


@cache
def trained(data, survey):
    return fit(read(data, f"{survey}.survey"))


def fit(scans):
    return fit_model(Survey.from_scans(scans)).model


def blind(scan):
    return replace(scan, place=None, cell=None, room=None, x=None, y=None, floor=None)


def singly(model, scans, k=1):
    """Pairs of a true scan and its position, one for each k scans."""
    return [(scans[at], model.locate(map(blind, scans[at : at + k]))) for at in range(0, len(scans), k)]


def tracked(model, scans):
    track = model.track()
    return [(scan, track.update(blind(scan))) for scan in scans]


def answer(position):
    return position.guess or position


def errors(model, pairs):
    """An `unknown` counts by its guess, or without one by the middle of the surveyed cells."""
    middle = np.mean([(cell.x, cell.y) for cell in model.cells], axis=0)
    answers = [answer(position) for _, position in pairs]
    points = [middle if one.x is None else (one.x, one.y) for one in answers]
    return [math.dist(point, (true.x, true.y)) for point, (true, _) in zip(points, pairs, strict=True)]


def covered(pairs):
    return fmean(math.dist((fix.x, fix.y), (true.x, true.y)) <= fix.radius for true, fix in pairs if fix.state == "fix")


def unknown(pairs):
    return fmean(position.state == "unknown" for _, position in pairs)


def room_figures(pairs):
    right = fmean(answer(position).room == true.cell for true, position in pairs)
    claimed = fmean(position.confidence for _, position in pairs if position.state == "fix")
    return f"{right:.1%}", f"{claimed:.1%}", f"{unknown(pairs):.1%}"


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def cases(data):
    spots, rooms, aways, ratios = [], [], [], []
    for case in csv.DictReader((data / "cases.tsv").read_text().splitlines(), delimiter="\t"):
        name, kind, model = case["case"], case["kind"], trained(data, case["survey"])
        scans = read(data, f"{name}.test")
        pairs = tracked(model, scans) if kind == "walk" else singly(model, scans, int(case["k"]))
        if kind == "room":
            rooms.append([name, f"{float(case['whereami']):.1%}", *room_figures(pairs)])
        elif kind == "away":
            aways.append([name, f"{unknown(pairs):.1%}"])
        else:
            error, whereami = fmean(errors(model, pairs)), float(case["whereami"])
            best = min(float(case[column]) for column in ("tuned", "published") if case[column])
            floor = fmean(answer(position).floor == true.floor for true, position in pairs)
            figures = error, best, error / best, whereami, error / whereami
            shares = floor, covered(pairs), unknown(pairs)
            spots.append([name, *(f"{one:.2f}" for one in figures), *(f"{one:.1%}" for one in shares)])
            if kind != "revisit":
                ratios.append((error / best, error / whereami))
    header = ["Case", "Error, m", "Best baseline, m", "Ratio", "whereami, m", "Ratio", "Floor", "In radius", "Unknown"]
    table("With coordinates", header, spots)
    for name, column in zip(("the best baseline", "whereami"), zip(*ratios, strict=True), strict=True):
        print(f"Against {name}: median {median(column):.3f}, geometric mean {geometric_mean(column):.3f}")
    table("Rooms", ["Case", "whereami", "Right", "Mean confidence", "Unknown"], rooms)
    table("Unsurveyed wings", ["Case", "Unknown"], aways)


def stays_at_test_spots(scans):
    """A few scans at each spot, and then a silent walk to one nearby."""
    by_spot = defaultdict(list)
    for scan in scans:
        by_spot[scan.floor, scan.x, scan.y].append(scan)
    here, time = next(iter(by_spot)), 0
    while by_spot:
        metres = {spot: math.dist(spot[1:], here[1:]) + 50 * abs(spot[0] - here[0]) for spot in by_spot}
        here = min(metres, key=lambda spot: abs(metres[spot] - REST_STEP_M))
        time += max(metres[here] / WALK_M_S - SCAN_S, 0)
        for scan in by_spot.pop(here)[:REST_SCANS]:
            yield replace(scan, time=(time := time + SCAN_S))


def simulated_walk(building, seconds, count=2000):
    chance, step = np.random.default_rng(0), WALK_M_S * seconds
    at = goal = np.array([1.0, 1.0])
    for number in range(count):
        while (metres := math.dist(at, goal)) < step:
            goal = chance.uniform(1, (building.width - 1, building.depth - 1))
        at = at + (goal - at) * step / metres
        x, y = at.tolist()
        yield replace(
            building.scan(Spot(x, y), OTHER_DEVICE), x=x, y=y, room=building.room_at(Spot(x, y)), time=number * seconds
        )


def tracking(data):
    mall = trained(data, "mall")
    runs = {"mall, walks": (mall, [scan for scan in read(data, "mall.test") if len(mall.aps.hear(scan).ap)])}
    for name in ("mannheim", "hcxy", "cetc331", "library"):
        runs[f"{name}, stays"] = trained(data, name), list(stays_at_test_spots(read(data, f"{name}.test")))
    building = Building(3, columns=6, rows=4, aps=24)
    model = fit(building.survey())
    for seconds in (1, 4):
        runs[f"simulated walk, a scan in {seconds} s"] = model, list(simulated_walk(building, seconds))
    rows = []
    for name, (model, scans) in runs.items():
        pairs = tracked(model, scans)
        single, followed = fmean(errors(model, singly(model, scans))), fmean(errors(model, pairs))
        room = f"{fmean(answer(found).room == true.room for true, found in pairs):.0%}" if scans[0].room else ""
        change = f"{followed / single - 1:+.0%}"
        rows.append([name, f"{single:.2f}", f"{followed:.2f}", change, f"{covered(pairs):.0%}", room])
    table("Tracking", ["", "Single scans, m", "Tracked, m", "Change", "In radius", "Right room"], rows)


def stay_and_move(model, by_room):
    chance, scans, room = random.Random(1), [], None
    for _ in range(STAYS):
        room = chance.choice([other for other in by_room if other != room])
        scans += [replace(scan, cell=room) for scan in chance.choices(by_room[room], k=STAY_SCANS)]
    scans = [replace(scan, time=SCAN_S * number) for number, scan in enumerate(scans)]
    figures = []
    for pairs in (singly(model, scans), tracked(model, scans)):
        stays = np.reshape([answer(position).room == true.cell for true, position in pairs], (STAYS, STAY_SCANS))
        figures.append(
            f"{1000 * sum(one and not other for stay in stays for one, other in pairwise(stay)) / stays.size:.2f}"
        )
    return *figures, f"{stays[:, MOVE_SCANS - 1].mean():.1%}"


def flapping(data):
    rows = []
    for name in ("rooms-uci", "rooms-find3"):
        by_room = defaultdict(list)
        for scan in read(data, f"{name}.test"):
            by_room[scan.cell].append(scan)
        rows.append([name, *stay_and_move(trained(data, name), by_room)])
    building, by_room = Building(floors=2, aps=24), defaultdict(list)
    model, half = fit(building.survey()), building.room_size / 2
    for spot in building.grid(1):
        if max(abs(axis % building.room_size - half) for axis in spot[:2]) < half - 1:
            by_room[building.room_at(spot)] += building.scans(spot, 10, OTHER_DEVICE)
    rows.append(["simulated, two floors", *stay_and_move(model, by_room)])
    table(
        "False changes of room in 1,000 scans", ["", "Single scans", "Tracked", "Moves shown by the third scan"], rows
    )


def removal(data):
    model, scans, growth, unknowns = trained(data, "library"), read(data, "library.test"), [], []
    whole = fmean(errors(model, singly(model, scans)))
    for seed in range(REMOVALS):
        gone = set(random.Random(seed).sample(model.aps.bssids, len(model.aps) // 3))
        pairs = singly(model, [replace(scan, aps=[ap for ap in scan.aps if ap.bssid not in gone]) for scan in scans])
        growth.append(fmean(errors(model, pairs)) / whole - 1)
        unknowns.append(unknown(pairs))
    figures = fmean(growth), min(growth), max(growth), fmean(unknowns)
    header = ["Mean growth of the error", "Least", "Most", "Unknown"]
    table("A third of library's APs removed", header, [[f"{one:.0%}" for one in figures]])


def homes(_):
    def in_rooms(home, count, reach, device=None):
        for middle in home.grid(home.room_size):
            for _ in range(count):
                spot = Spot(*(axis + chance.uniform(-reach, reach) for axis in middle[:2]))
                yield replace(home.scan(spot, device), cell=home.room_at(spot))

    chance, rows = random.Random(0), []
    for aps in (6, 14):
        for way, reach in (("from one seat", 0), ("walking about", 1.6)):
            pairs = []
            for seed in range(HOMES):
                home = Building(seed, columns=3, rows=1 + seed % 2, room_size=4, aps=aps)
                test = list(in_rooms(home, 50, 1.6, Device(gain=chance.uniform(-6, 6))))
                pairs += singly(fit(in_rooms(home, HOME_SCANS, reach)), test)
            rows.append([f"{aps} APs, surveyed {way}", *room_figures(pairs)])
    table("Simulated homes", ["", "Right", "Mean confidence", "Unknown"], rows)


PARTS = {part.__name__: part for part in (cases, tracking, flapping, removal, homes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    args = parser.parse_args()
    if strangers := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(strangers))}")
    for part in args.parts or PARTS:
        PARTS[part](args.data)
