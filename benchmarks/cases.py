"""The real surveys as test cases, grouped by building, and a model's figures on one.

A data folder holds cases.tsv, NAME.survey.jsonl.xz and CASE.test.jsonl.xz; docs/accuracy.md describes them.
Beside the listed cases there are two kinds cut from the same buildings, since few homes have been published:
homes of 20 square rooms, and sites that hear only a few APs.
"""

import csv
import math
import random
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.scanners.formats import ScanFile

MAPPED, ROOMS = ("spot", "walk"), ("home", "room")
TRACKED = ("walk", "home", "elsewhere", "skipped")
SURE = 0.9  # a confidence that a user would act on
SETTLING_SCANS = 4  # after a move; a later change of room is a flap
SCAN_S = 3.0
ELLIPSE = 4.605  # the squared Mahalanobis distance that holds 9 in 10 of a Gaussian

CUT_ROOMS, CUT_ROOM_SCANS, CUT_STAY_SCANS, CUT_TEST_SCANS = 20, 12, 20, 600
CUT_ROOM_M, LARGE_CUT_ROOM_M = 6, 12  # the second where the first would leave too few scans in a room
FEW_APS, FEW_APS_SPOTS = 6, 150


class Case(NamedTuple):
    name: str
    kind: str
    survey: Survey
    test: list
    k: int = 1
    stays: list | None = None  # for each test scan, a value that changes when the device moves
    baselines: dict = {}  # noqa: RUF012 - never changed

    @property
    def building(self):
        return self.name.removeprefix("rooms-").split("-")[0]


@cache
def read(folder, name):
    return list(ScanFile(folder / f"{name}.jsonl.xz"))


@cache
def surveyed(folder, name):
    return Survey.from_scans(read(folder, f"{name}.survey"))


def listed(folders, kinds):
    for folder in folders:
        for row in csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"):
            if row["kind"] in kinds:
                test = read(folder, f"{row['case']}.test")
                baselines = {key: float(row[key]) for key in ("whereami", "tuned", "published") if row.get(key)}
                stays = [scan.cell for scan in test]
                survey = surveyed(folder, row["survey"])
                yield Case(row["case"], row["kind"], survey, test, int(row["k"]), stays, baselines), folder, row


def cases(folders, kinds, cut=False):
    found = [case for case, _, _ in listed(folders, kinds)]
    for case, folder, row in listed(folders, ["spot"]) if cut else ():
        if row["case"] == row["survey"]:
            survey = read(folder, f"{case.name}.survey")
            found += [cut_home(case, survey)] * ("home" in kinds) + [few_aps(case, survey)] * ("spot" in kinds)
    return found


def cut_home(case, survey):
    """The 20 squares with the most test scans around them, as rooms without coordinates."""
    chance = random.Random(0)
    for size in (CUT_ROOM_M, LARGE_CUT_ROOM_M):
        rooms = grouped(survey, lambda scan, size=size: (scan.x // size, scan.y // size, scan.floor))
        if np.median([len(scans) for scans in rooms.values()]) >= CUT_ROOM_SCANS:
            break
    tests = grouped(case.test, lambda scan: (scan.x // size, scan.y // size, scan.floor))
    usable = [room for room, scans in rooms.items() if 2 * len(scans) >= CUT_ROOM_SCANS and room in tests]
    homes = (sorted(usable, key=lambda room: math.dist(room, middle))[:CUT_ROOMS] for middle in usable)
    home = max(homes, key=lambda home: sum(len(tests[room]) for room in home))

    def named(scans, room):
        return [replace(scan, cell=str(room), x=None, y=None, floor=None) for scan in scans]

    samples = {room: chance.sample(rooms[room], min(CUT_ROOM_SCANS, len(rooms[room]))) for room in home}
    spots = [(room, grouped(tests[room], lambda scan: (scan.x, scan.y)).values()) for room in home]
    stays = [named(scans[:CUT_STAY_SCANS], room) for room, own in spots for scans in own]
    chance.shuffle(stays)
    test = [(number, scan) for number, stay in enumerate(stays) for scan in stay][:CUT_TEST_SCANS]
    return Case(
        f"{case.name}-rooms",
        "home",
        Survey.from_scans(scan for room, scans in samples.items() for scan in named(scans, room)),
        [replace(scan, time=SCAN_S * number) for number, (_, scan) in enumerate(test)],
        stays=[number for number, _ in test],
    )


def few_aps(case, survey):
    """One part of one floor, as a card would hear it that knows only six of its APs."""
    floor = Counter(scan.floor for scan in case.test).most_common(1)[0][0]
    test = [scan for scan in case.test if scan.floor == floor]
    middle = min(test, key=lambda scan: sum(math.dist((scan.x, scan.y), (one.x, one.y)) ** 0.5 for one in test[::10]))
    metres = sorted(math.dist(xy, (middle.x, middle.y)) for xy in {(s.x, s.y) for s in survey if s.floor == floor})
    reach = metres[:FEW_APS_SPOTS][-1]

    def near(scans):
        return [one for one in scans if one.floor == floor and math.dist((one.x, one.y), (middle.x, middle.y)) <= reach]

    heard = Counter(ap.bssid for scan in near(survey) for ap in scan.aps)
    kept = set(random.Random(0).sample([bssid for bssid, _ in heard.most_common(2 * FEW_APS)], FEW_APS))

    def thinned(scans):
        return [one for scan in near(scans) if (one := replace(scan, aps=[a for a in scan.aps if a.bssid in kept])).aps]

    return Case(f"{case.name}-few-aps", "spot", Survey.from_scans(thinned(survey)), thinned(test))


def grouped(scans, key):
    groups = defaultdict(list)
    for scan in scans:
        groups[key(scan)].append(scan)
    return groups


def answers(model, case):
    """Pairs of a true scan and its position. No model reads a scan's labels."""
    if case.kind in TRACKED:
        track = model.track()
        return [(scan, track.update(scan)) for scan in case.test]
    return [(case.test[at], model.locate(case.test[at : at + case.k])) for at in range(0, len(case.test), case.k)]


def mapped_figures(model, pairs):
    """An `unknown` counts by its guess, or without one by the middle of the surveyed cells."""
    middle = np.mean([(cell.x, cell.y) for cell in model.cells], axis=0)
    spots = [(true, position.guess or position) for true, position in pairs]
    errors = np.array([np.subtract(middle if at.x is None else (at.x, at.y), (true.x, true.y)) for true, at in spots])
    fixed = np.array([position.state == "fix" for _, position in pairs])
    radius, xx, xy, yy = np.array([(fix.radius, *fix.covariance) for _, fix in pairs if fix.state == "fix"]).T
    (east, north), determinant = errors[fixed].T, xx * yy - xy**2
    circles = np.hypot(east, north) / radius
    ellipses = np.sqrt((yy * east**2 - 2 * xy * east * north + xx * north**2) / determinant / ELLIPSE)
    return {
        "error": np.hypot(*errors.T).mean(),
        "floor": fmean(at.floor == true.floor for true, at in spots),
        "in radius": (circles <= 1).mean(),
        "in ellipse": (ellipses <= 1).mean(),
        "radius needed": np.sqrt(np.quantile(circles, 0.9) * np.quantile(ellipses, 0.9)),
        "ellipse over circle": np.median(ELLIPSE * determinant**0.5 / radius**2),
        "unknown": 1 - fixed.mean(),
    }


def room_figures(case, pairs):
    """Only a fix can be right, and each room counts alike."""
    right = [position.room == true.cell for true, position in pairs]
    by_room = grouped(range(len(pairs)), lambda number: pairs[number][0].cell)
    claims = np.array([(fix.confidence, ok) for (_, fix), ok in zip(pairs, right, strict=True) if fix.state == "fix"])
    flaps, run = [], 0
    for ((_, before), stay_before), ((_, position), stay) in pairwise(zip(pairs, case.stays, strict=True)):
        run = (run + 1) * (stay == stay_before)
        if run >= SETTLING_SCANS:
            flaps.append(position.room != before.room)
    return {
        "right": fmean(fmean(right[number] for number in numbers) for numbers in by_room.values()),
        "flaps": 1000 * fmean(flaps or [0]),
        "confidence": claims[:, 0].mean(),
        "right of fixes": claims[:, 1].mean(),
        "sure and wrong": ((claims[:, 0] >= SURE) & (claims[:, 1] == 0)).sum() / len(pairs),
        "brier": ((claims[:, 0] - claims[:, 1]) ** 2).mean(),
        "unknown": 1 - len(claims) / len(pairs),
    }
