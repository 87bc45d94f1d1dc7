"""The state of the survey, the model and the daemon, gathered without numpy."""

from __future__ import annotations

from msgspec import Struct, field

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.protocol import Hello, Status
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.status import is_behind, is_foreign
from wifiloc.positioning.model.summary import MODEL_FORMAT, Summary, read_summary
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import HOW_TO_START, Store

ANSWER_WAIT_S = 5.0  # a daemon that takes longer is what the user wants to hear about


class SurveySize(Struct):
    scans: int
    cells: int
    places: int
    revision: int
    id: str | None


class Overview(Struct, omit_defaults=True):
    site: str
    socket: str
    survey: SurveySize | None = None
    model: Summary | None = None
    behind: bool = False  # the survey has changed since the model was trained
    foreign: bool = False  # the model was trained on another site's survey
    hello: Hello | None = None
    daemon: Status | None = None
    problems: dict[str, str] = field(default_factory=dict)  # why "survey", "model" or "daemon" is missing

    @property
    def has_older_model(self) -> bool:
        """Whether an earlier release trained the model, on the survey that is here."""
        model, survey = self.model, self.survey
        if model is None or survey is None or model.format == MODEL_FORMAT:
            return False
        return (model.revision, model.cells) == (survey.revision, survey.cells) and model.scans <= survey.scans


def take_overview(settings: Settings) -> Overview:
    site = Site(settings.site)
    overview = Overview(str(site.folder), str(settings.socket))
    try:
        with Store.open(site) as store:
            if (counts := store.counts()).scans:
                overview.survey = SurveySize(*counts, store.revision, store.id)
            else:
                step = "run `wifiloc survey --next`" if store.cells() else HOW_TO_START
                overview.problems["survey"] = f"no scans yet: {step}"
    except WifilocError as error:
        overview.problems["survey"] = str(error)
    try:
        overview.model = read_summary(site.model_path)
        overview.foreign = bool(overview.survey) and is_foreign(site)
        overview.behind = bool(overview.survey) and not overview.foreign and is_behind(site)
    except WifilocError as error:
        overview.problems["model"] = str(error)
    try:
        with Client(settings.socket, timeout=ANSWER_WAIT_S) as client:
            overview.hello, overview.daemon = client.hello, client.status()
    except WifilocError as error:
        overview.problems["daemon"] = str(error)
    return overview
