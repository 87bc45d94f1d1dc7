"""The spots of one place: where its scans were taken, in tiles of neighbours."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.radiomap.table import TILE_SPOTS, WINDOW_TILES

SAME_SPOT_M = 0.5  # scans within this grid step are one spot
WALK_STEP_S = 6.0  # scans this close in time, at different coordinates, were taken without stopping
FASTEST_WALK_M_S = 2.5  # a longer step is a new start, not a walk
NEIGHBOURS = 16  # of a spot; farther ones have next to no weight in any smoothing
SPACING_RANK = 4  # on a square grid, the fourth neighbour is one step away
SPACING_M = 0.3, 10.0  # the least and the most ground that a spot stands for
LONE_SPACING_M = 4.0  # a room's width, for a spot that has no neighbours on a plan
REACH_M = 20.0  # an AP is mapped this far beyond the spots that heard it
OTHER_FLOOR_M = 1e5  # puts other floors out of any neighbour search


class Spots:
    """Rooms without coordinates count as one more floor. Spots with no scans pad a floor's last tile."""

    def __init__(self, survey: Survey, cluster: Ints) -> None:
        """`cluster` tells apart the spots of a room without coordinates, by scan."""
        unmapped = np.array([cell.x is None for cell in survey.cells])[survey.cell]
        floors = np.array([np.inf if cell.floor is None else cell.floor for cell in survey.cells])[survey.cell]
        floor = np.unique(np.where(unmapped, -np.inf, floors), return_inverse=True)[1]
        xy = np.where(unmapped[:, None], 0.0, _where_heard(survey))
        keys = np.column_stack([_pools(survey)[survey.cell], cluster, np.round(xy / SAME_SPOT_M)])
        _, first, spot, scans = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
        centres = np.column_stack([np.bincount(spot, axis) / scans for axis in xy.T])

        self.width = len(first) if len(first) <= TILE_SPOTS * WINDOW_TILES else TILE_SPOTS
        by_floor = [np.flatnonzero(floor[first] == number) for number in range(floor.max() + 1)]
        if self.width == len(first):
            order = np.concatenate(by_floor)
        else:
            order = np.concatenate([tile for members in by_floor for tile in _tiles(members, centres)])
        self.of_scan = np.unique(order, return_index=True)[1][spot]
        self.scans = np.bincount(self.of_scan, minlength=len(order))
        self.cell, self.floor, self.unmapped = (one[first][order] for one in (survey.cell, floor, unmapped))
        self.xy: Floats = centres[order]
        self.tiles = len(order) // self.width

        self._mapped = np.flatnonzero((self.scans > 0) & ~self.unmapped)
        self._points = np.column_stack([self.xy, self.floor * OTHER_FLOOR_M])
        self._tree = cKDTree(self._points[self._mapped])

    def __len__(self) -> int:
        return len(self.cell)

    @cached_property
    def spacing(self) -> Floats:
        """How far each spot is from those around it."""
        metres = self._neighbours[0][:, : SPACING_RANK + 1]
        farthest = np.where(np.isfinite(metres), metres, 0).max(axis=1)
        spacing = np.full(len(self), LONE_SPACING_M)
        spacing[self._mapped] = np.where(farthest > 0, farthest.clip(*SPACING_M), LONE_SPACING_M)
        return spacing

    def shape(self) -> Floats:
        """By spot, xx, xy and yy of the ground around it, with xx + yy = 1. In a corridor it is long and thin."""
        metres, near = self._neighbours
        own = self.xy[self._mapped]
        around = own[np.where(np.isfinite(metres), near, np.arange(len(own))[:, None])]
        x, y = np.moveaxis(around - around.mean(axis=1, keepdims=True), -1, 0)
        moments = np.zeros((len(self), 3))
        moments[self._mapped] = np.column_stack([(x * x).mean(axis=1), (x * y).mean(axis=1), (y * y).mean(axis=1)])
        moments += np.outer(self.spacing**2, (1, 0, 1))  # people stray from a line of spots by about their spacing
        return moments / (moments[:, :1] + moments[:, 2:])

    @cached_property
    def same_room(self) -> sparse.csr_array:
        """Spots by spots: 1 between those of one cell without coordinates."""
        own = np.flatnonzero(self.unmapped & (self.scans > 0))
        member = sparse.csr_array((np.ones(len(own)), (own, self.cell[own])), shape=(len(self), self.cell.max() + 1))
        return member @ member.T

    def blur(self, length: Floats, *, itself: bool) -> sparse.csr_array:
        """Column j weighs the spots around spot j by exp(−distance / length[j]), or all of its room alike."""
        metres, near = self._neighbours
        weights = np.exp(-metres / length[self._mapped, None])
        column = np.broadcast_to(self._mapped[:, None], near.shape)
        found = np.isfinite(metres)
        weights, row, column = weights[found], self._mapped[near[found]], column[found]
        around = sparse.csr_array((weights * (itself | (row != column)), (row, column)), shape=(len(self), len(self)))
        return around + self.same_room

    def reach(self) -> sparse.csr_array:
        """Spots by tiles: whether the tile should map the APs that the spot heard."""
        tiles = self._points.reshape(self.tiles, self.width, -1)
        centres = tiles.mean(axis=1)
        radii = np.linalg.norm(tiles - centres[:, None], axis=2).max(axis=1)
        near = self._tree.query_ball_point(centres, radii + REACH_M) if self.tiles > 1 else [[]]
        spot = np.concatenate([np.arange(len(self)), *(self._mapped[one] for one in near)])
        tile = np.concatenate([np.arange(len(self)) // self.width, np.repeat(range(self.tiles), list(map(len, near)))])
        reach = sparse.csr_array((np.ones(len(spot)), (spot, tile)), shape=(len(self), self.tiles))
        return reach + self.same_room @ reach

    @cached_property
    def _neighbours(self) -> tuple[Floats, Ints]:
        metres, near = self._tree.query(
            self._points[self._mapped], k=NEIGHBOURS + 1, distance_upper_bound=OTHER_FLOOR_M / 2
        )
        return metres, near


def _pools(survey: Survey) -> Ints:
    """By cell, a number that it shares with the cells that it may share a spot with.

    A robot names a new cell at each scan. Only cells that a user named must each keep a spot of their own.
    """
    numbers: dict[object, int] = {}
    keys = ((cell.floor, cell.room) if cell.is_spot else number for number, cell in enumerate(survey.cells))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _tiles(members: Ints, xy: Floats) -> list[Ints]:
    """Halve the spots along their longer side until each part fills one tile."""
    if len(members) <= TILE_SPOTS:
        return [np.resize(members, TILE_SPOTS)]
    ordered = members[xy[members, np.ptp(xy[members], axis=0).argmax()].argsort(kind="stable")]
    half = -(-len(members) // TILE_SPOTS) // 2 * TILE_SPOTS
    return _tiles(ordered[:half], xy) + _tiles(ordered[half:], xy)


def _where_heard(survey: Survey) -> Floats:
    """A scan on a walk is labelled where it ended, but its readings were heard some steps earlier."""
    seconds, step = np.diff(survey.time), np.diff(survey.xy, axis=0)
    metres = np.hypot(*step.T)
    moved = (metres > 0) & (metres <= FASTEST_WALK_M_S * seconds) & (seconds <= WALK_STEP_S)
    moved &= np.diff(survey.device) == 0
    walking = np.flatnonzero(moved[:-1] & moved[1:]) + 1
    age = np.bincount(survey.reading_scan, survey.age, len(survey)) / np.diff(survey.starts)
    xy = survey.xy.copy()
    xy[walking] -= step[walking - 1] * (age[walking] / seconds[walking - 1])[:, None]
    return xy
