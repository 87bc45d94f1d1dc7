"""Options and values that several commands share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import click

from wifiloc.positioning import limits
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site

if TYPE_CHECKING:
    from wifiloc.agent.protocol import Hello
    from wifiloc.agent.settings import Settings


def current_settings(**flags: object) -> Settings:
    """The settings in force, with the top-level flags and any of the command's own."""
    from wifiloc.agent.settings import load_settings

    return load_settings(**click.get_current_context().find_root().params, **flags)


def current_site() -> Site:
    return Site(current_settings().site)


def flag_given(name: str) -> bool:
    """Whether the user typed this top-level flag."""
    return click.get_current_context().find_root().params.get(name) is not None


def refuse_another_site(hello: Hello) -> None:
    """A daemon's positions are those of its own site, whatever --site says."""
    if flag_given("site") and not hello.serves(current_settings().site):
        raise WifilocError(f"the daemon serves another site, {hello.site}: name this one's daemon with --socket")


class LabelType(click.ParamType[str]):
    """The name of a cell, room or place."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from wifiloc.positioning.scan import clean_label

        label = clean_label(str(value))
        if not 0 < len(label) <= limits.MAX_NAME_CHARS:
            self.fail(f"a name needs 1 to {limits.MAX_NAME_CHARS} characters", param, ctx)
        if any("\ud800" <= char <= "\udfff" for char in label):
            self.fail("a name must be UTF-8 text", param, ctx)
        return label


class PointType(click.ParamType[tuple[float, float]]):
    name = "x,y"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, float]:
        try:
            x, y = (float(part) for part in str(value).split(","))
        except ValueError:
            x = y = math.nan
        if not (abs(x) <= limits.MAX_COORDINATE_M and abs(y) <= limits.MAX_COORDINATE_M):
            self.fail(f"{value!r} is not two numbers with a comma between them, such as 3,7.5", param, ctx)
        return x, y


class Number(click.FloatRange):
    """A FloatRange that refuses NaN and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a number", param, ctx)
        return number


LABEL = LabelType()
POINT = PointType()
FLOOR = click.IntRange(-limits.MAX_FLOOR, limits.MAX_FLOOR)

place_option = click.option("--place", type=LABEL, help="The building, if the site has several.")
speed_option = click.option(
    "--speed", type=Number(0, min_open=True), default=1.0, metavar="N", help="Replay N times as fast."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def complete_cell(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Shell completion of the site's cell names."""
    from wifiloc.positioning.site.store import Store

    try:
        with ctx.scope(cleanup=False), Store.open(current_site()) as store:
            return [
                cell.name for cell in store.cells().values() if cell.name.startswith(typed) and cell.name.isprintable()
            ]
    except (WifilocError, OSError):
        return []
