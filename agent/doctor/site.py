"""Is there a sound survey, and a model of it?"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from wifiloc.agent.doctor.base import Finding, Installation, failure, note, ok
from wifiloc.agent.text import count
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.model.status import FOREIGN, is_behind, is_foreign
from wifiloc.positioning.site.store import HOW_TO_START, Store


def check_survey(installation: Installation) -> Iterator[Finding]:
    if not installation.site_is_open:
        return
    with suppress(NoSurvey), Store.open(installation.site) as store:
        if damage := store.first_damage():
            yield failure(
                f"{installation.site.survey_path} is damaged ({damage})",
                "restore it from a backup, or save what is left with `wifiloc export`",
            )
            return
        if (counts := store.counts()).scans:
            yield ok(f"{count(counts.scans, 'scan')} in {count(counts.cells, 'cell')}")
            return
    if installation.site.model_path.exists():
        yield note("there are no scans here, only a model, which is all that locating needs")
    else:
        yield failure(f"{installation.site.folder} has no scans yet", HOW_TO_START)


def check_model(installation: Installation) -> Iterator[Finding]:
    behind = False
    with suppress(WifilocError):  # `check_survey` reports a survey that cannot be read
        behind = installation.site_is_open and is_behind(installation.site)
    if not (behind or (installation.site_is_open and installation.site.model_path.exists())):
        return  # there is nothing to train on, which is reported above
    from wifiloc.positioning.model.model import Model

    summary = Model.load(installation.site.model_path).summary
    if behind and is_foreign(installation.site):
        yield note(FOREIGN)
    elif behind:
        yield note("the survey has changed since it was trained", "run `wifiloc train`")
    else:
        yield ok(f"{summary.method}, {count(summary.cells, 'cell')}, {count(summary.aps, 'AP')}")
    if installation.status and (health := installation.status.health) and health.aged:
        yield note(f"the map has aged: {health.aged}")
