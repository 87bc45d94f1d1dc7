"""Time the page's requests and `report` on a trained site: python benchmarks/page.py SITE. It works on a copy."""

import http.client
import io
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from measuring import ENVIRONMENT, WIFILOC, Table, run

PLAN_PIXELS = (4000, 3000)  # a phone's photo


class Page:
    def __init__(self, url):
        self._url = urlsplit(url)

    def open(self, path, body=None):
        connection = http.client.HTTPConnection(self._url.netloc)
        method = "GET" if body is None else "POST"
        connection.request(method, self._url.path + path, body, {"Accept-Encoding": "gzip", "Connection": "close"})
        response = connection.getresponse()
        if response.status >= 300:
            sys.exit(f"{path} failed: {response.read().decode()}")
        return response

    def timed(self, path, body=None):
        """Milliseconds, and kilobytes on the wire."""
        started = time.perf_counter()
        size = len(self.open(path, json.dumps(body) if isinstance(body, dict) else body).read())
        return 1000 * (time.perf_counter() - started), size / 1000

    def state(self):
        with closing(self.open("live")) as stream:
            return json.loads(stream.readline().removeprefix(b"data:"))

    def wait(self, condition):
        """The milliseconds that each look at the live state took, until it met the condition."""
        delays = []
        while True:
            started = time.perf_counter()
            state = self.state()
            delays.append(1000 * (time.perf_counter() - started))
            if condition(state):
                return delays
            time.sleep(0.02)


def photo():
    from PIL import Image

    Image.effect_noise(PLAN_PIXELS, 4).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def time_requests(page, add):
    add("page: the site, first time", "{:.0f} ms, {:.1f} kB".format(*page.timed("site")))
    add("page: the site, unchanged", f"{statistics.median(page.timed('site')[0] for _ in range(9)):.1f} ms")
    add("page: the next unsurveyed cell", f"{page.timed('next', {})[0]:.0f} ms")
    started = time.perf_counter()
    add("page: starting a visit", f"{page.timed('visit', {'name': 'benchmark'})[0]:.0f} ms")
    page.wait(lambda state: state["visit"]["kept"] or state["visit"]["state"] == "over")
    add("page: until its first scan is saved", f"{1000 * (time.perf_counter() - started):.0f} ms")
    page.timed("stop", b"")
    delays = page.wait(lambda state: not state["training"]["running"])
    add("page: the live state, while training", f"median {statistics.median(delays):.1f} ms, most {max(delays):.0f} ms")
    if visit := page.state()["visit"]["id"]:
        add("page: undoing the visit", f"{page.timed('undo', {'visit': visit})[0]:.0f} ms")
        page.wait(lambda state: not state["training"]["running"])
    add("page: loading a 12-megapixel plan", f"{page.timed('plan', photo())[0]:.0f} ms")


def measure(table, site):
    def add(what, result):
        table.add(site.name, what, result)

    with tempfile.TemporaryDirectory() as scratch:
        report, copy = Path(scratch, "report.html"), shutil.copytree(site, Path(scratch, "site"))
        cost = run(WIFILOC, "--site", site, "report", "--output", report)
        add("report, and its file", f"{cost}, {report.stat().st_size / 1000:.0f} kB")
        words = [WIFILOC, "--site", copy, "web", "--port", "0", "--scanner", "simulated", "--speed", "60"]
        started = time.perf_counter()
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=ENVIRONMENT) as server:
            try:
                url = server.stdout.readline().decode().strip() or sys.exit("`wifiloc web` did not start")
                add("page: until its address is printed", f"{time.perf_counter() - started:.2f} s")
                time_requests(Page(url), add)
            finally:
                server.terminate()


if __name__ == "__main__":
    measure(Table(), Path(sys.argv[1]))
