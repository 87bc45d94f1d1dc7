"""A site's cells as GeoJSON (RFC 7946)."""

from __future__ import annotations

from typing import Any

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.anchors import anchors_of
from wifiloc.positioning.site.queries import scans_per_cell
from wifiloc.positioning.site.store import Store


def cells_geojson(store: Store, place: str | None) -> dict[str, Any]:
    """A point for each cell. One without coordinates, or in a place without an anchor, has a null geometry."""
    with store.reading():
        cells = {row: cell for row, cell in store.cells().items() if place in (None, cell.place)}
        anchors = anchors_of(store)
        scans = scans_per_cell(store)
    if not cells:
        raise WifilocError("the site has no cells" if place is None else f"the site has no place named {place}")
    features = []
    for row, cell in cells.items():
        geometry = None
        if (anchor := anchors.get(cell.place)) and cell.x is not None and cell.y is not None:
            lat, lon = anchor.lat_lon(cell.x, cell.y)
            geometry = {"type": "Point", "coordinates": [lon, lat]}
        facts = {
            "place": cell.place or None,
            "cell": cell.name,
            "room": cell.effective_room,
            "floor": cell.floor,
            "x": cell.x,
            "y": cell.y,
            "scans": scans.get(row, 0),
        }
        properties = {key: value for key, value in facts.items() if value is not None}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    if not any(feature["geometry"] for feature in features):
        raise WifilocError("GeoJSON needs cells with coordinates, in a place with an anchor: see `wifiloc anchor -h`")
    return {"type": "FeatureCollection", "features": features}
