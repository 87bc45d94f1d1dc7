"""The SVR paper's figures that reproduce, on what is very likely its data."""

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import trace_trial
from wifiloc.positioning.evaluation.comparison import compare
from wifiloc.positioning.evaluation.studies import Variant
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.scanners.formats import ScanFile


def test_svr_as_it_comes_meets_the_single_scan_error_and_the_model_size(shared):
    names = ("mannheim.survey", "mannheim-k8.test")
    trial = trace_trial(*(Survey.from_scans(ScanFile(shared / "data" / f"{name}.jsonl.xz")) for name in names))
    one, eight = compare([Variant("", Recipe("svr"), k) for k in (1, 8)], [trial], 5000)
    assert one.accuracy.mean_error <= 2.25
    assert eight.accuracy.mean_error <= 1.95
    assert one.sizes[0] <= 81_000
