from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from wifiloc.agent.cli.options import LABEL, POINT, Number, current_site, json_option
from wifiloc.agent.cli.terminal import say, show_json, show_table
from wifiloc.agent.cli.visiting import retrain
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor

if TYPE_CHECKING:
    from wifiloc.positioning.anchoring import KnownPoint

MAX_POINTS = 32  # three already show a mirror image; every pair is checked
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class LatLon(click.ParamType[tuple[float, float]]):
    name = "lat,lon"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, float]:
        try:
            lat, lon = (float(part) for part in str(value).replace("−", "-").split(","))
        except ValueError:
            lat = lon = math.nan
        if abs(lon) <= 90 < abs(lat) <= 180:
            self.fail(f"{value!r} looks swapped: latitude comes first, and ends at 90", param, ctx)
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            self.fail(f"{value!r} is not a latitude and longitude in degrees, such as 52.516275,13.377704", param, ctx)
        return lat, lon


@click.command()
@click.option(
    "--point",
    "points",
    type=(LABEL, LatLon()),
    multiple=True,
    metavar="SPOT LAT,LON",
    help="A cell or X,Y, and where it is on Earth. Give two or more, far apart.",
)
@click.option(
    "--bearing", type=Number(-360, 360), metavar="DEG", help="With one point: where +y points, clockwise from north."
)
@click.option("--mirrored", is_flag=True, help="On your plan, y runs down while x runs right.")
@click.option("--place", type=LABEL, help="Needed if the site has several.")
@click.option("--remove", is_flag=True, help="Remove the place's anchor.")
@json_option
def anchor(
    points: Sequence[tuple[str, tuple[float, float]]],
    bearing: float | None,
    mirrored: bool,
    place: str | None,
    remove: bool,
    as_json: bool,
) -> None:
    """Tie a place to the map, so that positions get lat and lon.

    With no options, it lists the anchors.

    \b
    Example:
      wifiloc anchor --point 0,0 52.516275,13.377704 --point 20,0 52.516275,13.377999
      wifiloc anchor --point door 52.516275,13.377704 --bearing 0
    """
    from wifiloc.positioning.site.anchors import anchors_of, set_anchor
    from wifiloc.positioning.site.names import spelled_as
    from wifiloc.positioning.site.store import Store

    if remove and points:
        raise click.UsageError("--remove cannot be combined with --point")
    if (bearing is not None) != (len(points) == 1) or (mirrored and not points) or len(points) > MAX_POINTS:
        raise click.UsageError(f"give --point 2 to {MAX_POINTS} times, or once with --bearing")
    site = current_site()
    with Store.open(site) as store:
        cells = store.cells().values()
        place = place and spelled_as(place, (cell.place for cell in cells))
        if points:
            placed = [cell for cell in cells if cell.x is not None]
            place = _one_of({cell.place for cell in placed}, place, "cells with coordinates (`survey --at X,Y`)")
            known = [_known(spot, lat_lon, [c for c in placed if c.place == place]) for spot, lat_lon in points]
            set_anchor(store, place, _fitted(known, bearing, mirrored))
        elif remove:
            set_anchor(store, _one_of(set(anchors_of(store)), place, "anchor"), None)
        anchors, surveyed = anchors_of(store), store.counts().scans > 0
    _list({name: one for name, one in anchors.items() if remove or place in (None, name)}, as_json)
    if surveyed and (points or remove):
        retrain(site, no_train=False)


def _one_of(places: set[str], named: str | None, what: str) -> str:
    if not places or (named is not None and named not in places):
        raise WifilocError(f"{'the site' if named is None else f'the place {named}'} has no {what}")
    if named is not None:
        return named
    if len(places) > 1 and "" not in places:
        raise WifilocError(f"say which place with --place: {', '.join(sorted(places))}")
    return min(places)  # the only one, or the unnamed one


def _known(spot: str, lat_lon: tuple[float, float], cells: Sequence[Cell]) -> KnownPoint:
    from wifiloc.positioning.anchoring import KnownPoint
    from wifiloc.positioning.site.names import match_cell

    if (cell := match_cell(cells, spot)) and cell.x is not None and cell.y is not None:
        return KnownPoint(cell.x, cell.y, *lat_lon)
    try:
        return KnownPoint(*POINT.convert(spot, None, None), *lat_lon)
    except click.BadParameter:
        raise WifilocError(f"{spot} is neither X,Y nor a cell with coordinates; `wifiloc cells` lists them") from None


def _fitted(points: Sequence[KnownPoint], bearing: float | None, mirrored: bool) -> Anchor:
    from wifiloc.positioning.anchoring import fit_anchor

    if bearing is None:
        fitted, miss = fit_anchor(points, mirrored=mirrored)
        say(f"The points fit to within {miss:.1f} m.")
    else:
        fitted = Anchor(**points[0]._asdict(), bearing=bearing % 360, mirrored=mirrored)
    # Fewer than three points cannot show a mirror image, nor always a swap, so the user gets the means to.
    x_way, y_way = (COMPASS[round((fitted.bearing + turn) / 45) % 8] for turn in (-90 if mirrored else 90, 0))
    lat, lon = fitted.lat, fitted.lon
    say(f"Check that +x points {x_way} and +y {y_way}, and the spot:")
    say(f"  https://www.openstreetmap.org/?mlat={lat:.6f}&mlon={lon:.6f}#map=19/{lat:.6f}/{lon:.6f}")
    return fitted


def _list(anchors: dict[str, Anchor], as_json: bool) -> None:
    if as_json:
        show_json(anchors)
    elif anchors:
        rows = [
            (
                place or "-",
                f"{one.x:.10g},{one.y:.10g}",
                f"{one.lat:.7f},{one.lon:.7f}",
                f"{round(one.bearing, 1) % 360:.1f}{', mirrored' if one.mirrored else ''}",
            )
            for place, one in anchors.items()
        ]
        show_table(("Place", "X,Y", "Lat,lon", "Bearing of +y"), rows)
    else:
        say("No anchor is set; `wifiloc anchor --help` shows how to set one.")
