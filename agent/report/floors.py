"""Floors as drawings: metres become SVG units."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

import numpy as np

from wifiloc.agent.report.findings import Findings
from wifiloc.agent.report.labels import RoomLabel, lettered, names_fit
from wifiloc.agent.report.shades import round_up
from wifiloc.positioning.cell import XY, Cell
from wifiloc.positioning.model.summary import Suggestion
from wifiloc.positioning.site.floorplans import PICTURE_TYPE, FloorPlan, floor_title

WIDTH = 1000  # of every drawing; whole units are then finer than a pixel
MOST_HEIGHT = 900
MARGIN = 34
RULER_HEIGHT = 44
LEAST_SIDE_M = 8.0
LEAST_DOT, MOST_DOT = 12, 46
DOT_SHARE = 0.62  # of the distance to the next cell, which leaves the walls visible
SPACING_SAMPLE = 50  # cells
LEAST_CLOSE_UP_DOTS = 28  # across, so that a close-up still shows where on the floor it is


class Floor:
    def __init__(self, number: int, cells: list[Cell], picture: tuple[FloorPlan, bytes] | None) -> None:
        self.id = f"floor{number}"
        self.cells = cells
        self._key = cells[0].place, cells[0].floor
        self.title = floor_title(*self._key)
        spots = np.array([(cell.x, cell.y) for cell in cells], dtype=np.float64)
        outline = np.vstack([spots, *(picture[0].corners if picture else [])])
        low, high = outline.min(axis=0), outline.max(axis=0)
        across, deep = np.maximum(high - low, (LEAST_SIDE_M, LEAST_SIDE_M / 4))
        self._zoom = float(min((WIDTH - 2 * MARGIN) / across, (MOST_HEIGHT - 2 * MARGIN) / deep))
        # A plan whose frame has y running down is drawn that way, or its own text would read backwards.
        self._y_sign = 1 if picture and picture[0].placement and picture[0].placement.mirrored else -1
        self._middle = ((low + high) / 2).tolist()
        self._depth = round(deep * self._zoom) + 2 * MARGIN
        self.width, self.height = WIDTH, self._depth + RULER_HEIGHT
        self.points = {cell: self._point(spot) for cell, spot in zip(cells, spots.tolist(), strict=True)}
        self.dot = round(min(max(DOT_SHARE * _spacing(spots) * self._zoom, LEAST_DOT), MOST_DOT))
        self.ruler_m = round_up(WIDTH / 12 / self._zoom)
        self.ruler = round(self.ruler_m * self._zoom)
        self.picture = self._picture(*picture) if picture else None
        self.labels = self._room_labels()
        self.names_fit = names_fit(self.labels, WIDTH)

    def path(self, cells: Iterable[Cell]) -> str:
        """Lines of no length, which round caps turn into dots at a tenth of the bytes of circles."""
        return "".join("M{} {}h0".format(*self.points[cell]) for cell in cells)

    def paths(self, shades: Mapping[Cell, str]) -> list[tuple[str, str]]:
        """One path for each shade, of those cells that are on this floor."""
        groups = defaultdict(list)
        for cell in self.cells:
            if cell in shades:
                groups[shades[cell]].append(cell)
        return [(shade, self.path(groups[shade])) for shade in sorted(groups)]

    def close_up(self, cells: Iterable[Cell]) -> str:
        """The viewBox round those cells that are on this floor, in the floor's own shape."""
        points, whole = np.array([self.points[cell] for cell in cells if cell in self.points]), (WIDTH, self._depth)
        low, high = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
        size = np.multiply(whole, min(max(*(high - low) / whole, LEAST_CLOSE_UP_DOTS * self.dot / WIDTH), 1))
        corner = np.clip((low + high - size) / 2, 0, whole - size)
        return " ".join(f"{number:.0f}" for number in (*corner, *size))

    def position(self, x: int, y: int) -> str:
        """The style that puts page text at this point of the drawing."""
        return f"left:{x / self.width:.1%};top:{y / self.height:.1%}"

    def marks(self, marks: Iterable[Suggestion]) -> list[tuple[int, str]]:
        """The number and the position of each of those that are on this floor."""
        return [
            (number, self.position(*self._point((mark.x, mark.y))))
            for number, mark in enumerate(marks, 1)
            if mark.x is not None and mark.y is not None and (mark.place, mark.floor) == self._key
        ]

    def _room_labels(self) -> list[RoomLabel]:
        rooms = defaultdict(list)
        for cell, point in self.points.items():
            if cell.room:
                rooms[cell.room].append(point)
        labels = []
        for room, points in rooms.items():  # above its top row, where the name hides none of its cells
            top = min(y for _, y in points)
            labels.append((room, round(fmean(x for x, y in points if y < top + self.dot)), top - self.dot // 2))
        return lettered(labels)

    def _point(self, spot: XY) -> tuple[int, int]:
        return (
            round(WIDTH / 2 + (spot[0] - self._middle[0]) * self._zoom),
            round(self._depth / 2 + self._y_sign * (spot[1] - self._middle[1]) * self._zoom),
        )

    def _picture(self, plan: FloorPlan, image: bytes) -> dict[str, object]:
        """The attributes of its <image>."""
        (x, y), right, down, _ = map(self._point, plan.corners)
        steps = (right[0] - x, right[1] - y), (down[0] - x, down[1] - y)
        matrix = [part / side for step, side in zip(steps, (plan.width, plan.height), strict=True) for part in step]
        return {
            "width": plan.width,
            "height": plan.height,
            "transform": f"matrix({' '.join(f'{part:.6g}' for part in matrix)} {x} {y})",
            "href": f"data:{PICTURE_TYPE};base64,{base64.b64encode(image).decode()}",
        }


def floors(findings: Findings) -> list[Floor]:
    """Those that have cells with coordinates."""
    groups = defaultdict(list)
    for cell in (one.cell for one in findings.coverage if one.cell.x is not None):
        groups[cell.place, cell.floor].append(cell)
    return [Floor(number, cells, findings.pictures.get(key)) for number, (key, cells) in enumerate(groups.items())]


def _spacing(spots: np.ndarray) -> float:
    """The usual distance to the next cell."""
    sample = spots[:: -(-len(spots) // SPACING_SAMPLE)]
    metres = np.linalg.norm(sample[:, None] - spots, axis=2)
    return float(np.median(np.where(metres > 0, metres, np.inf).min(axis=1)))
