"""Choose radiomap's tuned constants, with whole buildings left out.

Usage: python benchmarks/tune.py mapped|rooms|radius DATA [DATA ...]

Each constant is tried one step up and one step down on every building, and moves towards the lowest point of the
parabola through the three losses. That choice is made once without each building, which is then scored by it, and
once with all. The first go to left_out.json, which accuracy.py measures by; the last is printed for tuning.py.
The radius's calibration is a regression instead, of what each case needs on what its held-out cells ask for.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

import numpy as np
from cases import MAPPED, answers, cases, mapped_figures
from experiments import KINDS, Experiments
from msgspec.structs import replace

from wifiloc.positioning.methods.radiomap import RadioMap
from wifiloc.positioning.methods.radiomap.calibration import USUAL_SPACING_M, usual_spacing
from wifiloc.positioning.methods.radiomap.estimate import Calibration
from wifiloc.positioning.model.training import fit_model

LEFT_OUT = Path(__file__).with_name("left_out.json")
DAMPING = 0.5  # the constants move together, and several make up for the same fault
LEAST_GAIN = 0.001  # of the loss; a constant that promises less stays

# A step is a factor, but for the level in dBm.
SHARED = {
    "reading_sd_db": 1.25,
    "faint_dbm": 3,
    "faint_sd_db": 1.3,
    "scan_gain_share": 1.33,
    "twin_power": 1.4,
    "level_weight": 1.3,
    "tail_variances": 1.4,
    "gain_sd_db": 1.5,
    "variance_weight": 1.5,
    "miss_weight": 1.7,
    "overlap_weight": 1.5,
}
STEPS = {
    "mapped": SHARED
    | {
        "kernel_m": 1.5,
        "kernel_power": 1.15,
        "spot_noise": 1.8,
        "chance_spacings": 2,
        "fade_share": 1.3,
        "area_weight": 1.5,
        "repeat_power": 1.6,
        "slope_sd_db": 1.4,
        "own_share": 1.6,
    },
    "rooms": SHARED
    | {
        "spot_share": 1.35,
        "scatter_share": 2,
        "rare_rate": 2.5,
        "noise_ratio": 2,
        "hit_weight": 1.5,
        "few_aps": 2,
        "move_db": 1.2,
        "move_turnover": 1.5,
        "move_log_odds": 1.5,
        "certainty": 1.3,
        "repeat_power": 1.6,
        "rest_log_odds": 1.5,
        "switch_log_odds": 1.5,
    },
}


def stepped(tuning, field, step, steps):
    value = getattr(tuning, field)
    return float(f"{value + step * steps if field.endswith('dbm') else value * step**steps:.3g}")


def mean_over(buildings, values):
    return fmean([values[building] for building in buildings], buildings.values())


def choose(tuning, steps, changes, buildings):
    chosen = {}
    for field, step in steps.items():
        down, up = (mean_over(buildings, one) for one in changes[field])
        tried = np.linspace(-1, 1, 41)
        losses = (up - down) / 2 * tried + (up + down) / 2 * tried**2
        if losses.min() < -LEAST_GAIN:
            chosen[field] = stepped(tuning, field, step, DAMPING * tried[losses.argmin()])
    return chosen


def tune(experiments):
    shipped, steps, buildings = experiments.shipped, STEPS[experiments.kind], experiments.buildings
    base, changes = experiments.losses(shipped), {}
    for field, step in steps.items():
        tried = (experiments.losses(replace(shipped, **{field: stepped(shipped, field, step, way)})) for way in (-1, 1))
        changes[field] = [{building: losses[building] - base[building] for building in base} for losses in tried]
        print(f"{field:18}", *(f"{mean_over(buildings, one):+.1%}" for one in changes[field]), flush=True)
    left_out, gains = {}, []
    for building in buildings:
        left_out[building] = choose(shipped, steps, changes, {**buildings, building: 0})
        gains.append(experiments.losses(replace(shipped, **left_out[building]), [building])[building] - base[building])
        print(f"without {building:12} its loss changes by {gains[-1]:+.1%}", flush=True)
    print(f"On buildings left out: {fmean(gains):+.2%}. With all:", choose(shipped, steps, changes, buildings))
    save(experiments.kind, shipped, steps, left_out)


def save(stage, shipped, steps, left_out):
    whole = {field: getattr(shipped, field) for field in steps}
    saved = json.loads(LEFT_OUT.read_text()) if LEFT_OUT.exists() else {}
    saved[stage] = {building: whole | chosen for building, chosen in left_out.items()}
    LEFT_OUT.write_text(json.dumps(saved).replace("}, ", "},\n") + "\n")


def tune_radius(found):
    shipped = RadioMap.tunings
    neutral = replace(shipped.mapped, held_out_radius=Calibration().radius, radius_pull=1, spacing_power=0)
    RadioMap.tunings, rows = shipped._replace(mapped=neutral), []
    for case in found:
        model = fit_model(case.survey).model
        asked = model.method.places[0].calibration.radius / Calibration().radius
        spacing = usual_spacing({name: model.method.arrays[f"0.{name}"] for name in ("spacing", "xy")})
        needed = asked * mapped_figures(model, answers(model, case))["radius needed"]
        rows.append((1, *np.log([asked, spacing / USUAL_SPACING_M, needed])))
    rows, buildings = np.array(rows), np.array([case.building for case in found])

    def regress(keep):
        offset, pull, power = np.linalg.lstsq(rows[keep, :3], rows[keep, 3])[0].tolist()
        ratio = Calibration().radius * np.exp(-offset / pull).item()
        return {"held_out_radius": round(ratio, 2), "radius_pull": round(pull, 2), "spacing_power": round(power, 2)}

    print("With all:", regress(buildings != ""))
    save("radius", neutral, [], {building: regress(buildings != building) for building in buildings.tolist()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=[*KINDS, "radius"])
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    args = parser.parse_args()
    if args.kind == "radius":
        tune_radius(cases(args.data, MAPPED, cut=True))
    else:
        tune(Experiments.of(args.data, args.kind))
