"""Time every feature through the interface that users call, beside the peers. Run it on an idle machine."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import editing
import growth
import serving
import sites
from measuring import WIFILOC, Table, fastest, run

HERE = Path(__file__).parent
PARTS = ("train", "fix", "commands", "daemon", "page", "growth", "editing", "fleet", "batch", "formats")


def script(name, *words):
    return json.loads(subprocess.run([sys.executable, HERE / name, *words], stdout=subprocess.PIPE, check=True).stdout)


def time_training(table, cases, forests):
    costs = {}
    for case in cases.values():
        imported, trained = run(*case.command("import", case.survey)), run(*case.command("train"))
        costs[case.name] = imported, trained
        model_mb = (case.site / "model.npz").stat().st_size / 1e6
        table.add(case.name, "import", imported)
        table.add(case.name, "train", f"{trained}, model {model_mb:.2f} MB")
        if case.name == "uji":
            table.require("uji", "train, MB", trained.mb, "<=", 500)
            table.require("uji", "model, MB", model_mb, "<=", 5)
            if forest := forests.get("uji"):
                table.add("uji", "the forest's fit", f"{forest['fit_s']:.1f} s, {forest['mb']:.0f} MB")
                table.require("uji", "train, times faster than the forest", forest["fit_s"] / trained.seconds, ">=", 5)
    if {"uji", "campus"} <= costs.keys():
        for step, small, large in zip(("import", "train"), costs["uji"], costs["campus"], strict=True):
            table.require("campus", f"{step}, times uji's time", large.seconds / small.seconds, "<=", 12)
            table.require("campus", f"{step}, MB", large.mb, "<=", 500)


def time_fixes(table, cases, forests):
    ours = {name: script("fix.py", "wifiloc", case.site, case.test) for name, case in cases.items()}
    for name, times in ours.items():
        table.add(name, "Model.locate", f"{times['fix_ms']:.3f} ms")
        table.add(name, "Track.update", f"{times['track_ms']:.3f} ms")
        if name in forests:
            knn = script("fix.py", "knn", cases[name].survey, cases[name].test)
            for peer, theirs, ratio in (("the forest", forests[name], 30), ("k-NN", knn, 10)):
                table.add(name, f"{peer}: predict", f"{theirs['fix_ms']:.2f} ms")
                table.require(name, f"a fix, times faster than {peer}", theirs["fix_ms"] / times["fix_ms"], ">=", ratio)
    if {"uji", "campus"} <= ours.keys():
        table.require("campus", "a fix, times uji's time", ours["campus"]["fix_ms"] / ours["uji"]["fix_ms"], "<=", 2)


def time_commands(table, cases, scratch):
    floor = fastest(sys.executable, "-c", "import sklearn.ensemble")
    table.add("", "import sklearn.ensemble", floor)
    table.add("", "--help", fastest(WIFILOC, "--help"))
    for case in cases.values():
        cold = fastest(*case.command("locate", "--replay", case.one_scan, "--json"))
        table.add(case.name, "cold locate of one scan", cold)
        table.require(case.name, "cold locate, share of that import", cold.seconds / floor.seconds, "<=", 0.25)
        for label, words in {
            "status": ["status"],
            "cells": ["cells"],
            "locate --track of the test trace": ["locate", "--replay", case.test, "--track", "--json"],
            "export": ["export"],
            "export --format csv": ["export", "--format", "csv"],
            "report": ["report", "--output", scratch / f"{case.name}.html"],
            "evaluate --method radiomap": ["evaluate", "--method", "radiomap"],
            "import, all known": ["import", case.survey],
        }.items():
            table.add(case.name, label, run(*case.command(*words)))
        table.add(
            case.name, "import of the site", run(WIFILOC, "--site", scratch / f"{case.name}-2", "import", case.site)
        )
        surveying = ["survey", "--cell", "new", "--scans", "1", "--replay", case.one_scan, "--no-train"]
        table.add(case.name, "survey of one scan", run(WIFILOC, "--site", scratch / f"{case.name}-2", *surveying))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, help="the folder of mannheim and uji; without it they are skipped"
    )
    parser.add_argument("--sites", nargs="+", choices=sites.NAMES, default=sites.NAMES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--no-peers", action="store_true", help="the forest takes a minute and 8 GB on uji")
    args = parser.parse_args()
    table = Table()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        cases = sites.prepare(args.sites, args.data, scratch)
        peered = [] if args.no_peers else [cases[name] for name in sites.REAL if name in cases]
        forests = {case.name: script("fix.py", "forest", case.survey, case.test) for case in peered}
        time_training(table, cases, forests)
        if "fix" in args.parts:
            time_fixes(table, cases, forests)
        if "commands" in args.parts:
            time_commands(table, cases, scratch)
        for case in cases.values():
            if "daemon" in args.parts:
                serving.measure(table, case, scratch / "s")
            if "page" in args.parts:
                subprocess.run([sys.executable, HERE / "page.py", case.site], check=True)
    if "growth" in args.parts:
        growth.measure(table)
    if "editing" in args.parts:
        editing.measure(table)
    if "fleet" in args.parts:
        subprocess.run([sys.executable, HERE / "fleet.py"], check=True)
    if "batch" in args.parts and args.data:
        table.missed += subprocess.call([sys.executable, HERE / "batch.py", args.data, args.data.with_name("lived")])
    if "formats" in args.parts:
        table.missed += sum(
            subprocess.call([sys.executable, HERE / "formats.py", size]) for size in ("20000", "200000")
        )
    sys.exit(f"{table.missed} requirements missed" if table.missed else 0)


if __name__ == "__main__":
    main()
