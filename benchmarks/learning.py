"""How near learning keeps a map to a new survey while all of a building's APs are replaced.

Usage: python benchmarks/learning.py DATA [--tune | --cost]

DATA holds the cases of kind life, home-life and steady; docs/learning.md describes them.
--tune counts once, and then fits those counts with each constant of LearningTuning a step down and a step up. A step
is chosen if it lowers the error: once without each building, which is then scored by that choice, and once with all.
--cost takes the `uji` survey from DATA instead, and follows 100,000 scans that each have BSSIDs never heard before.
"""

import argparse
import csv
import json
import lzma
import math
import sys
import tempfile
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from measuring import WIFILOC, run
from msgspec.structs import replace

from wifiloc.positioning import Scan
from wifiloc.positioning.methods.radiomap.learning.learner import Learner

KINDS = ("life", "home-life", "steady")
STEPS = {
    "guide_power": 2,
    "field_sd_db": 1.5,
    "field_m": 1.6,
    "reading_noise_db2": 2,
    "least_sd_db": 1.2,
    "chance_prior": 2,
}
LEAST_GAIN = 0.005  # of the error; a constant that promises less stays
COST_SCANS, FRESH_BSSIDS = 100_000, 10


def lines_of(path):
    with lzma.open(path) as lines:
        return [json.loads(line) for line in lines]


class Life:
    def __init__(self, folder, row):
        from wifiloc.positioning.dataset.survey import Survey
        from wifiloc.positioning.model.training import fit_model

        self.name, self.in_rooms = row["case"], row["kind"] == "home-life"
        self.building = self.name.split("-")[0]
        self.fresh = 1 - float(row["fresh"]) if self.in_rooms else float(row["fresh"])
        survey = map(Scan.from_dict, lines_of(folder / f"{row['survey']}.survey.jsonl.xz"))
        self.model = fit_model(Survey.from_scans(survey)).model
        self.truths = lines_of(folder / f"{self.name}.test.jsonl.xz")
        self.first_scored = sum("unscored" in line for line in self.truths)
        self.scans = [Scan.from_dict({"time": line["time"], "aps": line["aps"]}) for line in self.truths]

    def learned(self):
        """What a track has counted by the first scored scan."""
        track = self.model.track()
        for scan in self.scans[: self.first_scored]:
            track.update(scan)
        return track.learning.saved()

    def figures(self, learned=None):
        """The error over a new survey's, the share unknown, and the share of fixes within their radius."""
        if learned:
            positions = map(self.model.with_learned(learned).locate, self.scans[self.first_scored :])
        else:
            positions = islice(map(self.model.track().update, self.scans), self.first_scored, None)
        pairs = list(zip(self.truths[self.first_scored :], positions, strict=True))
        unknown = fmean(position.state != "fix" for _, position in pairs)
        if self.in_rooms:
            wrong = defaultdict(list)
            for true, position in pairs:
                wrong[true["cell"]].append(position.room != true["cell"])
            return fmean(map(fmean, wrong.values())) / self.fresh, unknown, math.nan
        middle = [fmean(getattr(cell, axis) for cell in self.model.cells) for axis in "xy"]
        errors = []
        for true, position in pairs:
            at = position.guess or position
            errors.append(
                (math.dist(middle if at.x is None else (at.x, at.y), (true["x"], true["y"])), position.radius)
            )
        covered = fmean(error <= radius for error, radius in errors if radius)
        return fmean(error for error, _ in errors) / self.fresh, unknown, covered


def tune(lives):
    shipped, learned = Learner.tuning, {life: life.learned() for life in lives}

    def losses(changes, own):
        Learner.tuning = replace(shipped, **changes)
        return {life.building: math.log(life.figures(learned[life])[0]) for life in own}

    def choose(buildings):
        chosen = {}
        for field in STEPS:
            gain, value = min((fmean(map(one.get, buildings)), value) for value, one in tried[field].items())
            if gain < -LEAST_GAIN:
                chosen[field] = value
        return chosen

    base, tried = losses({}, lives), defaultdict(dict)
    for field, step in STEPS.items():
        for value in (round(getattr(shipped, field) * factor, 2) for factor in (1 / step, step)):
            tried[field][value] = {name: loss - base[name] for name, loss in losses({field: value}, lives).items()}
            print(
                f"{field} = {value}:", *(f"{name} {one:+.1%}" for name, one in tried[field][value].items()), flush=True
            )
    for life in lives:
        chosen = choose(base.keys() - {life.building})
        left_out = math.exp(losses(chosen, [life])[life.building])
        print(f"without {life.building}: {left_out:.2f}, against {math.exp(base[life.building]):.2f}, by {chosen}")
    print("With all:", choose(base.keys()))


def cost(folder):
    """In a daemon that replays them as fast as it can."""
    with tempfile.TemporaryDirectory() as scratch:
        site, trace = ("--site", f"{scratch}/site", "--socket", f"{scratch}/socket"), Path(scratch, "trace.jsonl")
        for words in (("import", folder / "uji.survey.jsonl.xz"), ("train",)):
            run(WIFILOC, *site, *words)
        with trace.open("w") as file:
            for number, line in enumerate(islice(cycle(lines_of(folder / "uji.test.jsonl.xz")), COST_SCANS)):
                # Half are heard once, and half stay for a few scans, so that they are counted.
                names = (f"{one} {number // (1 + one % 2 * 4)}" for one in range(FRESH_BSSIDS))
                aps = line["aps"] + [{"bssid": name, "rssi": -80} for name in names]
                print(json.dumps({"time": 1.8e9 + 3 * number, "aps": aps}), file=file)
        print(f"{COST_SCANS:,} scans:", run(WIFILOC, *site, "daemon", "--replay", trace, "--speed", "1e9"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--cost", action="store_true")
    args = parser.parse_args()
    if args.cost:
        sys.exit(cost(args.data))
    rows = csv.DictReader((args.data / "cases.tsv").read_text().splitlines(), delimiter="\t")
    lives = [Life(args.data, row) for row in rows if row["kind"] in (KINDS[:2] if args.tune else KINDS)]
    if args.tune:
        sys.exit(tune(lives))
    print("| Case | Error over a new survey's | `unknown` | Within the radius |\n|---|---|---|---|")
    for life in lives:
        print("| {} | {:.2f} | {:.0%} | {:.0%} |".format(life.name, *life.figures()), flush=True)
