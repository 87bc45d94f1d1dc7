"""The page's main path in Firefox. Playwright needs a Firefox of its own, so this speaks Marionette to Debian's."""

import json
import math
import shutil
import socket
import subprocess

import pytest

from wifiloc.scanners.simulated import Spot

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "browser.shell.checkDefaultBrowser": False}


class Firefox:
    """A message is its length, a colon and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._read()  # the greeting
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result and result.get("value")

    def run(self, function, *values):
        return self.send("ExecuteScript", script=f"return ({function})(...arguments)", args=values, sandbox=None)

    def text(self, selector):
        """Empty unless it shows."""
        return (
            self.run(
                "(s) => { const e = document.querySelector(s); return e?.offsetParent && e.textContent }", selector
            )
            or ""
        )

    def centre(self, selector):
        box = self.run("(s) => document.querySelector(s)?.getBoundingClientRect().toJSON()", selector)
        return box and (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def click(self, point):
        moves = [{"type": "pointerMove", "x": round(point[0]), "y": round(point[1])}]
        moves += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def type(self, selector, text):
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementSendKeys", id=element, text=text)

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or pytest.fail("Firefox has ended"), b":"))
        return json.loads(self._stream.read(int(length)))


@pytest.fixture
def firefox(tmp_path, eventually):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    (profile := tmp_path / "firefox").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    words = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            file = profile / "MarionetteActivePort"
            port = eventually(lambda: file.exists() and file.read_text(), 200)
            with socket.create_connection(("127.0.0.1", int(port))) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


def test_a_plan_is_loaded_and_surveyed_and_the_dot_follows(
    firefox, server, device, drawn_plan, find_blobs, stored, eventually, tmp_path
):
    def wait_for(selector, text):
        eventually(lambda: text in firefox.text(selector))

    def press(selector):
        eventually(lambda: firefox.text(f"{selector}[aria-disabled=false]"))
        firefox.click(firefox.centre(selector))

    def landmark(colour):
        return eventually(lambda: firefox.run(find_blobs, colour))[0]

    (file := tmp_path / "plan.png").write_bytes(drawn_plan())
    firefox.send("Navigate", url=server.url)
    wait_for("#hint", "Tap where you stand")
    firefox.type("#picture", str(file))
    wait_for("#measure-step", "Tap one end")
    for colour in ("red", "green"):
        firefox.click(landmark(colour))
    firefox.type("#metres", "12")
    press("#set-scale")
    wait_for("#outcome-text", "the loading of the floor plan")

    spots = {"red": Spot(6, 3), "blue": Spot(18, 9)}
    for number, (colour, device.spot) in enumerate(spots.items(), 1):
        firefox.click(landmark(colour))
        press("#picked .primary")
        wait_for("#outcome-text", f"in \u2068cell\u00a0{number}")
        cell = stored()[str(number)].cell
        assert (cell.x, cell.y) == pytest.approx(device.spot[:2], abs=0.2)
    metre = (landmark("green")[0] - landmark("red")[0]) / 12
    for colour, device.spot in spots.items():
        there = landmark(colour)
        eventually(lambda there=there: (dot := firefox.centre(".core")) and math.dist(dot, there) < 3 * metre)

    press("#undo")
    wait_for("#coverage", "1 of 1 cell surveyed")
    assert not firefox.text("#error")
