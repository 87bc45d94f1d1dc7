import pytest

from wifiloc.scanners import ScannerOptions, live, open_scanner
from wifiloc.scanners.monitor import capture
from wifiloc.scanners.nl80211 import Nl80211Scanner, monitor_interface, netlink, radio

from .drivers import DRIVERS
from .fake_kernel import Kernel, beacon_frame, pack


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    kernel = Kernel(tmp_path / "net")
    monkeypatch.setattr(live, "time", kernel.clock)
    monkeypatch.setattr(radio, "SYS_NET", tmp_path / "net")
    monkeypatch.setattr(netlink, "connect", kernel.connect)
    monkeypatch.setattr(monitor_interface, "set_link", kernel.set_link)
    monkeypatch.setattr(capture, "open_capture", kernel.open_capture)
    monkeypatch.setattr(Nl80211Scanner, "_cut_off", set())
    return kernel


@pytest.fixture(params=DRIVERS)
def driver(request, kernel):
    """Runs a test with each family of drivers."""
    kernel.load(DRIVERS[request.param])
    return kernel.driver


@pytest.fixture
def using(kernel):
    """Enters a scanner, and returns what `steps` makes of it; by default, one sweep."""

    def run(name, steps=lambda scanner: scanner.scan(), **options):
        async def main():
            async with open_scanner(name, ScannerOptions(**options)) as scanner:
                return await steps(scanner)

        return kernel.run(main())

    return run


@pytest.fixture(scope="session")
def beacon():
    return beacon_frame


@pytest.fixture(scope="session")
def packed():
    return pack
