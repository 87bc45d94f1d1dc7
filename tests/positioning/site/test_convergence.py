"""Whatever two or three sites do, and in whatever order they merge, they end up with the same survey."""

import itertools
import os
import random
from contextlib import ExitStack, suppress

import pytest
from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing, undo
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.erase import erase, plan_erasure
from wifiloc.positioning.site.intake import add_scans, labelled
from wifiloc.positioning.site.merge import merge_store
from wifiloc.positioning.site.names import cell_to_survey, match_cell, rename_target
from wifiloc.positioning.site.store import Store

SEEDS = int(os.environ.get("WIFILOC_TEST_SEEDS", "150"))
NAMES = "a", "A", "b", "c"
SPOTS = None, (0, 0), (3, 0), (30, 0)


def state(store):
    return {scan.to_json() for scan in store.scans()}, set(store.cells().values()), anchors_of(store)


def ids(store):
    return {scan.id for scan in store.scans()}


def heard(number):
    """Files that count their scans give short ids."""
    return Scan(id=str(number) if number % 2 else f"{number:024}", time=number, aps=[Reading("ap", -50)])


class Surveyor:
    """Each public method is something that a user can do."""

    def __init__(self, store, chance, numbers):
        self.store, self.pick, self.numbers = store, chance.choice, numbers

    def survey(self):
        number, cells = next(self.numbers), self._cells()
        name = self.pick(NAMES)
        cell = match_cell(cells, name) or cell_to_survey(cells, name, at=self.pick(SPOTS), floor=self._floor())
        with undo.undoable(self.store, "a visit", visit=f"v{number}"):
            add_scans(self.store, [labelled(heard(number), cell, f"v{number}")])

    def plan(self):
        editing.save_cells(self.store, [self._any_cell()], "a plan")

    def move(self):
        cell = self.pick(self._cells())
        new = replace(self._any_cell(), place=cell.place, name=cell.name).completed_by(cell)
        editing.move_cell(self.store, new, gather=self.pick([False, True]))

    def rename(self):
        cell = self.pick(self._cells())
        editing.rename_cell(self.store, cell, rename_target(self._cells(), cell, self.pick(NAMES))[0])

    def relabel(self):
        editing.relabel_visit(self.store, self.pick(visits(self.store)), self.pick(self._cells()))

    def anchor(self):
        set_anchor(self.store, "", self.pick([None, *(Anchor(x=0, y=0, lat=n, lon=8, bearing=0) for n in (1, 2))]))

    def name_place(self):
        if (place := self.pick(self._cells()).place) != (name := self.pick(["home", "office"])):
            editing.rename_place(self.store, place, name)

    def import_file(self):
        number = self.pick(range(1000, 1004))
        with undo.undoable(self.store, "an import", is_import=True):
            add_scans(self.store, [labelled(heard(number), self._any_cell(), f"v{number}")], redo=True)

    def remove(self):
        editing.remove_cells(self.store, [self.pick(self._cells())])

    def remove_visit(self):
        editing.remove_visits(self.store, [self.pick(visits(self.store))])

    def restore(self):
        editing.restore_visits(self.store, [self.pick(visits(self.store, removed=True))])

    def undo(self):
        undo.undo(self.store, undo.last_change(self.store))

    def erase(self):
        erase(self.store, plan_erasure(self.store, [self.pick(self._cells())], removed=self.pick([False, True])))

    def _cells(self):
        return list(self.store.cells().values())

    def _floor(self):
        return self.pick([None, 2, 2, 3])

    def _any_cell(self):
        x, y = self.pick(SPOTS) or (None, None)
        return Cell(
            "", self.pick(NAMES[1:]).lower(), x, y, self._floor(), self.pick([None, None, "hall", "Hall", "den"])
        )


KEEPING = ["survey"] * 3 + ["merge"] * 4 + ["plan", "move", "move", "rename", "relabel", "anchor", "name_place"]
LOSING = ["import_file", "remove", "remove_visit", "restore", "undo", "undo", "erase"]


@pytest.mark.parametrize("deeds", [KEEPING, KEEPING + LOSING], ids=["without removals", "with removals"])
def test_sites_converge(deeds):
    for seed in range(SEEDS):
        chance, numbers = random.Random(seed), itertools.count(1)
        with ExitStack() as stack:
            stores = [stack.enter_context(Store.in_memory()) for _ in range(2 + seed % 2)]
            for deed in chance.choices(deeds, k=chance.randint(4, 30)):
                store, other = chance.sample(stores, 2)
                if deed == "merge":
                    merge_store(store, other)
                    continue
                with suppress(WifilocError, IndexError):  # refused, or there is nothing to do it to
                    getattr(Surveyor(store, chance, numbers), deed)()
            surveyed = set().union(*map(ids, stores))
            # A chain there and back tells each site of all the others.
            chance.shuffle(stores)
            for source, store in itertools.pairwise([*stores, *stores[-2::-1]]):
                merge_store(store, source)
            agreed = state(stores[0])
            assert [state(store) for store in stores] == [agreed] * len(stores), f"seed {seed}"
            assert deeds != KEEPING or ids(stores[0]) == surveyed, f"seed {seed} lost a scan"
            merge_store(stores[-1], stores[0])
            assert state(stores[-1]) == agreed, f"seed {seed} did not settle"
