import pytest

from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import floorplans, undo
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.merge import merge_site
from wifiloc.positioning.site.store import Store


class Device:
    def __init__(self, folder, store):
        self.site, self.store = Site(folder), store
        store.db.execute("PRAGMA synchronous = OFF")

    def visit(self, cell, id_, *, pending=False, ssid=None):
        aps = [Reading("ap", -50), Reading("other", -60, ssid=ssid)]
        fields = {
            "place": cell.place,
            "cell": cell.name,
            "x": cell.x,
            "y": cell.y,
            "floor": cell.floor,
            "room": cell.room,
        }
        add_scans(self.store, [Scan(id=id_, visit=id_, visit_kind="pending" if pending else None, aps=aps, **fields)])

    def add_plan(self, place, image):
        floorplans.save_plan(self.store, floorplans.FloorPlan(place, None, floorplans.digest_of(image), 10, 10), image)

    def undo(self):
        undo.undo(self.store, undo.last_change(self.store))

    def merge(self, other, **options):
        return merge_site(self.store, other.site, **options)

    @property
    def scans(self):
        return {scan.id: (scan.cell, scan.x, scan.y) for scan in self.store.scans()}

    @property
    def bytes(self):
        return b"".join(path.read_bytes() for path in self.site.folder.rglob("*") if path.is_file())

    @property
    def cells(self):
        return set(self.store.cells().values())


@pytest.fixture
def laptop(tmp_path):
    with Store.open(Site(tmp_path / "laptop"), create=True) as store:
        yield Device(tmp_path / "laptop", store)


@pytest.fixture
def pi(tmp_path):
    with Store.open(Site(tmp_path / "pi"), create=True) as store:
        yield Device(tmp_path / "pi", store)
