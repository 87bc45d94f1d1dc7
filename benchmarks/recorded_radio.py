"""The `wifiloc` command with nl80211 loaded, and a trace where its radio would be: recorded_radio.py TRACE WORDS..."""

import os
import sys
import time
from importlib import import_module
from itertools import chain, repeat
from pathlib import Path

from wifiloc import scanners
from wifiloc.agent.cli import main
from wifiloc.scanners.formats import ScanFile


class RecordedRadio(scanners.Scanner):
    trace = Path(sys.argv.pop(1))

    async def __aenter__(self):
        import_module("wifiloc.scanners.nl80211")
        self._scans = chain.from_iterable(map(ScanFile, repeat(self.trace)))
        return self

    async def scan(self, channels=None):
        scan = next(self._scans)
        scan.time = time.time()
        return scan


scanners.open_scanner = lambda name, options: RecordedRadio(options)
os.environ.pop("NOTIFY_SOCKET", None)
main()
