"""What to survey next, after training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wifiloc.agent.cli.terminal import say

if TYPE_CHECKING:
    from wifiloc.positioning.model.training import Trained

SHOWN = 3  # of each kind; the report has them all


def show_advice(trained: Trained) -> None:
    """Up to two lines, and none when all is well."""
    from wifiloc.positioning.surveying.advice import advise

    advice = advise(trained.survey, trained.held_out)
    if advice.confusions:
        pairs = [
            f"{one.cell.label} taken for {one.taken_for.label} ({one.share:.0%} of its scans)"
            for one in advice.confusions
        ]
        say(f"Confused cells: {first_few(pairs)}.")
    if advice.suggestions:
        cells = [f"{one.cell.label} ({one.reason})" for one in advice.suggestions]
        say(f"Surveying would help most at: {first_few(cells)}.")


def first_few(names: Sequence[str]) -> str:
    return "; ".join(names[:SHOWN]) + (f"; and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")
