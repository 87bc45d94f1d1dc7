"""Switch each part of radiomap off, and print what that costs on the buildings.

Usage: python benchmarks/ablate.py mapped|rooms DATA [DATA ...]
A part pays if the loss grows without it, and still grows with any one building left out.
"""

import argparse
from pathlib import Path

from experiments import KINDS, Experiments
from msgspec.structs import replace
from tune import mean_over

SHARED = {
    "The gain of the scan": {"gain_sd_db": 0.01},
    "Missed APs": {"miss_weight": 0},
    "The variance's own cost": {"variance_weight": 0},
    "The overlap": {"overlap_weight": 0},
    "Twins sharing a vote": {"twin_power": 1000},
}
PARTS = {
    "mapped": SHARED
    | {
        "Survey scans' gains": {"scan_gain_share": 0},
        "Smoothing the chances": {"chance_spacings": 0.01},
        "Fading counting less": {"fade_share": 1},
        "The area prior": {"area_weight": 0},
        "The step along the slopes": {"slope_sd_db": 1e4},
        "Own levels in that step": {"own_share": 0},
    },
    "rooms": SHARED
    | {
        "Several spots a room": {"room_spots": 1},
        "Weighing APs by relevance": {"noise_ratio": 0},
        "The room's own scatter": {"scatter_share": 0},
        "The chance of heard APs": {"hit_weight": 0},
        "Less trust in few APs": {"few_aps": 0, "level_weight": 34},
        "Moves by the levels": {"move_db": 1000},
        "Moves by APs coming and going": {"move_turnover": 1000},
        "Forgetting at a move": {"move_log_odds": 9.5, "rest_log_odds": 0},
        "The lead that a switch needs": {"switch_log_odds": 0},
    },
}


def ablate(experiments):
    buildings, base = experiments.buildings, experiments.losses(experiments.shipped)
    print("| Without | Loss | Least, with a building left out | Buildings that lose |\n|---|---|---|---|")
    for part, changes in PARTS[experiments.kind].items():
        losses = experiments.losses(replace(experiments.shipped, **changes))
        growth = {building: losses[building] - base[building] for building in buildings}
        least = min(mean_over({**buildings, building: 0}, growth) for building in buildings)
        losers = f"{sum(value > 0 for value in growth.values())} of {len(buildings)}"
        print(f"| {part} | {mean_over(buildings, growth):+.1%} | {least:+.1%} | {losers} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA")
    args = parser.parse_args()
    ablate(Experiments.of(args.data, args.kind))
