"""Measure what the two papers claim: print the tables of docs/papers.md, and draw its plots.

Usage: python benchmarks/papers.py DATA [PLOTS]
DATA holds NAME.survey.jsonl.xz and NAME.test.jsonl.xz for the public surveys that docs/papers.md names.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from threadpoolctl import threadpool_limits

from wifiloc.agent import plots
from wifiloc.positioning.dataset.subsets import times_heard, with_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import trace_trial
from wifiloc.positioning.evaluation.comparison import compare
from wifiloc.positioning.evaluation.plan import plan_variants
from wifiloc.positioning.evaluation.similarity import device_similarity
from wifiloc.positioning.evaluation.studies import PAPER_K, STUDIES, Variant
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.scanners.formats import ScanFile

PAPER_APS = 17
POSITIONS = 5000  # more than any of the traces has
SSAP_SITES = ("engr0-phones", "glover-phones", "hcxy", "uji", "mannheim")
SSAP_VARIANTS = [
    Variant("ssap, ties only", Recipe("ssap", {"shortlist": 1})),
    Variant("ssap, ties only, adjacent", Recipe("ssap", {"shortlist": 1, "split": "adjacent"})),
    Variant("ssap", Recipe("ssap")),
    Variant("RAW-NN", Recipe("knn", {"neighbours": 1})),
    Variant("DIFF-NN", Recipe("diff-nn")),
    Variant("HLF-NN", Recipe("hlf-nn")),
]
PALETTE_COLOURS = 48  # keeps the committed images small


def load(data, survey, test=None, aps=None):
    """A trial. With `aps`, of only that many APs: the ones heard most."""
    trained = Survey.from_scans(ScanFile(data / f"{survey}.survey.jsonl.xz", ids=True))
    if aps:
        trained = with_aps(trained, np.argsort(-times_heard(trained), kind="stable").argsort() < aps)
    return trace_trial(trained, Survey.from_scans(ScanFile(data / f"{test or survey}.test.jsonl.xz", ids=True)))


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def by_variant(title, columns, field=lambda result: f"{result.accuracy.mean_error:.2f}"):
    rows = zip(*columns.values(), strict=True)
    table(title, ["", *columns], [[row[0].variant.label, *map(field, row)] for row in rows])


def draw(path, columns, panels):
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(4.6 * columns, 3.5 * rows), layout="constrained")
    for axes, (function, *what) in zip(figure.subplots(rows, columns).flat, panels, strict=True):
        function(axes, *what)
    figure.savefig(picture := io.BytesIO(), dpi=90)
    Image.open(picture).convert("RGB").quantize(PALETTE_COLOURS, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def svr_paper(data, folder):
    spots = load(data, "mannheim", "mannheim-k8", PAPER_APS)
    trials = {"Other spots": spots, "Same visit": load(data, "mannheim-revisit", aps=PAPER_APS)}

    def on_both(title, variants):
        columns = {name: compare(variants, [trial], POSITIONS) for name, trial in trials.items()}
        by_variant(f"{title}: mean error, m", columns)
        return columns["Other spots"]

    def study(name, trial=spots, **options):
        return plan_variants(Recipe(), trial.survey, ["svr"], study=name, **options)

    repair_all = [Variant(f"svr, repair all, k = {k}", Recipe("svr", {"rare": 1}), k) for k in (1, PAPER_K)]
    panels = [(plots.draw_results, on_both("Filters", study("filter") + repair_all), "Filters")]
    rivals = [
        Variant(f"{method}, {label}", Recipe(method, params, rule), k)
        for method in ("ann", "probabilistic")
        for label, rule, params, k in (
            ("unfiltered, k = 1", "none", {}, 1),
            (f"literal filter, k = {PAPER_K}", "log-normal", {"filter": "literal"}, PAPER_K),
        )
    ]
    on_both("Other methods", rivals)
    for name, title in (("kernels", "Kernels"), ("cleaning", "Cleaning rules")):
        panels.append((plots.draw_results, on_both(title, study(name)), f"{title}, k = {PAPER_K}"))
    for name, title, trial, k in (
        ("size", f"Training size, k = {PAPER_K}", spots, PAPER_K),
        ("aps", f"Random APs, k = {PAPER_K}", load(data, "mannheim", "mannheim-k8"), PAPER_K),
        ("k", "Scans for a position", spots, None),
    ):
        results = compare(study(name, trial, k=k), [trial], POSITIONS)
        by_variant(f"{title}: mean error, m", {"Other spots": results})
        panels.append((plots.draw_results, results, title, STUDIES[name].axis))
    draw(folder / "svr-paper.png", 2, panels)

    sizes = [Variant(f"{rows:,} scans", Recipe("svr", {"rows": rows})) for rows in (1000, 2000, 3500, 5000)]
    rows = [
        [one.variant.label, f"{one.sizes[0] / 1000:.0f}", f"{one.accuracy.mean_error:.2f}"]
        for one in compare(sizes, [spots], POSITIONS)
    ]
    table("Model size", ["", "kB", "Mean error, k = 1"], rows)


def ssap_paper(data, folder):
    trials = {name: load(data, name) for name in SSAP_SITES}
    columns = {name: compare(SSAP_VARIANTS, [trial], POSITIONS) for name, trial in trials.items()}
    by_variant("SSAP: mean error, m", columns)
    by_variant("SSAP: within 3 m", columns, lambda result: f"{result.accuracy.within_3m:.0%}")
    by_variant("SSAP: µs a fix", columns, lambda result: f"{result.figures()['fix_seconds'] * 1e6:.0f}")
    alike = {name: device_similarity([trials[name].survey, trials[name].tested]) for name in SSAP_SITES[:2]}
    rows = [
        [name, kind.label, f"{kind.figures()['alike']:.1%}", f"{kind.figures()['mean_overlap']:.2f}"]
        for name, kinds in alike.items()
        for kind in kinds
    ]
    table("Histogram similarity", ["Site", "Scans of", "Distance below 0.2", "Mean W"], rows)
    panels = [(plots.draw_results, columns[name], name) for name in SSAP_SITES[:3]]
    draw(folder / "ssap-paper.png", 2, [*panels, (plots.draw_similarity, alike[SSAP_SITES[0]])])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("plots", type=Path, nargs="?", default=Path(__file__).parent.parent / "docs" / "images")
    args = parser.parse_args()
    args.plots.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        ssap_paper(args.data, args.plots)
        svr_paper(args.data, args.plots)


if __name__ == "__main__":
    main()
