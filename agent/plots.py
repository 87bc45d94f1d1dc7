"""Plots of an evaluation. Needs the `plot` extra."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from wifiloc.agent.text import plain
from wifiloc.positioning.evaluation.comparison import Result
from wifiloc.positioning.evaluation.similarity import PairKind

SIZE_INCHES = (6.4, 4.2)
CURVE_POINTS = 200
SHOWN_SHARE = 0.95  # of the errors; the tail would squeeze the rest into a corner
LINE_STYLES = ("-", "--", "-.", ":")  # for those who cannot tell the colours apart
AXIS_NAMES = {"scans": "Scans trained on", "aps": "Access points", "k": "Scans for each position"}


def save(path: Path, draw: Callable[..., None], *what: Any) -> None:
    figure = Figure(figsize=SIZE_INCHES, layout="constrained")
    draw(figure.subplots(), *what)
    figure.savefig(path)


def draw_results(axes: Axes, results: Sequence[Result], title: str, axis: str | None = None) -> None:
    """The distribution of each result's errors or, with an `axis`, a curve along that field of their variants."""
    axes.set_title(plain(title), parse_math=False)
    axes.grid(alpha=0.3)
    measured = [result for result in results if result.accuracy.mean_error is not None]
    if axis:
        _draw_curves(axes, measured or results, axis, metres=bool(measured))
    elif measured:
        _draw_distributions(axes, {result.variant.label: result.errors for result in measured})
        axes.set_xlabel("Error (m)")
        axes.set_ylabel("Positions within it")
    else:
        axes.barh([result.variant.label for result in results], [result.accuracy.right_room or 0 for result in results])
        axes.invert_yaxis()
        axes.set_xlabel("Right room")
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def draw_similarity(axes: Axes, kinds: Sequence[PairKind]) -> None:
    curves = {f"distance: {kind.label}": [pair.distance for pair in kind.pairs] for kind in kinds}
    _draw_distributions(axes, curves | {f"W: {kind.label}": [pair.overlap for pair in kind.pairs] for kind in kinds})
    axes.set(title="Histogram similarity", xlabel="Distance (equation 2) or W (equation 3)", ylabel="Pairs up to it")
    axes.grid(alpha=0.3)


def _draw_distributions(axes: Axes, curves: dict[str, list[float]]) -> None:
    pooled = np.concatenate(list(curves.values()))
    steps = np.linspace(0, np.quantile(pooled[np.isfinite(pooled)], SHOWN_SHARE) or 1.0, CURVE_POINTS)
    for number, (label, values) in enumerate(curves.items()):
        shares = np.sort(values).searchsorted(steps, "right") / len(values)
        axes.plot(steps, shares, LINE_STYLES[number % len(LINE_STYLES)], label=label)
    axes.set(xlim=(0, steps[-1]), ylim=(0, 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", fontsize="small")


def _draw_curves(axes: Axes, results: Sequence[Result], axis: str, *, metres: bool) -> None:
    for title in dict.fromkeys(result.variant.recipe.title for result in results):
        own = [result for result in results if result.variant.recipe.title == title]
        heights = [result.accuracy.mean_error if metres else result.accuracy.right_room for result in own]
        axes.plot([getattr(result.variant, axis) for result in own], np.array(heights, dtype=float), "o-", label=title)
    ticks = sorted({getattr(result.variant, axis) for result in results})
    if axis != "k":
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks], rotation=45 if axis == "scans" else 0)
    axes.set(xlabel=AXIS_NAMES[axis], ylabel="Mean error (m)" if metres else "Share in the right room")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.legend(fontsize="small")
