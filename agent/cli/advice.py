"""What to survey next, after training."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wifiloc.agent.cli.terminal import say
from wifiloc.agent.text import SHOWN, first_few

if TYPE_CHECKING:
    from wifiloc.positioning.model.training import Trained


def show_advice(trained: Trained) -> None:
    """Nothing when all is well."""
    from wifiloc.positioning.model.confusions import confusions

    summary = trained.model.summary
    if pairs := [
        f"{one.cell.label} taken for {one.taken_for.label} ({one.share:.0%} of its scans)"
        for one in confusions(trained.survey, trained.held_out)
    ]:
        say(f"Confused cells: {first_few(pairs)}.")
    for remark in summary.remarks:
        say(remark)
    if summary.marks:
        say(f"Surveying would help most at: {'; '.join(f'{one.where} ({one.why})' for one in summary.marks[:SHOWN])}.")
