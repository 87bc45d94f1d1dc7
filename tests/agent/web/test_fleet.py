"""`web --fleet`, with real publishers, a real broker and a real browser."""

import json
import math
import select
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from wifiloc.agent import fleet as fleets
from wifiloc.agent.fleet import Fleet
from wifiloc.agent.outputs import mqtt
from wifiloc.agent.outputs.broker import Received
from wifiloc.positioning import load_model
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position

HOSTILE = '<img src=x onerror="document.title=1">\u202e'


@pytest.fixture
def start_device(mosquitto, run_outputs, monkeypatch):
    monkeypatch.setattr(mqtt, "RESTART_S", 1)

    def start(name, position, **status):
        running = run_outputs(replace(mosquitto.settings(discovery=False), device=name))
        running.status = replace(running.status, **status)
        running.post(position)
        return running

    return start


def fix(x, y, room="lobby", floor=0):
    return Position(state="fix", cell="1", room=room, x=x, y=y, floor=floor, radius=2.0)


def dot(screen, name):
    return screen(".dot").filter(has_text=name).locator(".core")


def test_the_page_draws_devices_on_the_plan_and_lists_those_in_trouble(
    surveyed, place_plan, start_device, start_web, laptop, eventually, mosquitto
):
    ours = load_model(surveyed.folder).summary
    current = {"model": ours.id, "model_site": ours.site}
    moving = start_device("cart 1", fix(6, 3), **current)
    start_device("old", fix(12, 6), model="20260101-00", model_site=ours.site)
    start_device("foreign", fix(12, 3), model="20260101-01", model_site="elsewhere")
    start_device("deaf", Position(state="no-radio", reason="it is blocked"), **current)
    start_device("upstairs", fix(3, 3, "attic", floor=1), health=MapHealth("survey again"), **current)
    dying = start_device("flat", fix(18, 3, "store"), **current)
    laptop.page.goto(start_web("--fleet").url)
    laptop.says("#where-name", "5 of 6 located")
    laptop.says("#lost", "no-radio: it is blocked")
    laptop.says("#other", "20260101-01 · of another site")
    laptop.says("#warned", "survey again")
    assert laptop("#other strong").all_inner_texts() == ["foreign", "old"]
    assert sorted(laptop(".dot .label").all_inner_texts()) == ["cart 1", "flat", "old"]

    def is_on(colour):
        box = dot(laptop, "cart 1").bounding_box()
        return math.dist((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), laptop.blobs(colour)[0]) < 3

    eventually(lambda: is_on("red"))
    moving.post(fix(18, 9))
    eventually(lambda: is_on("blue"))

    dying.stop()
    laptop.says("#offline", "last in store")
    laptop.says("#where-detail", "1 offline · 1 lost · 2 on another model")
    assert dot(laptop, "flat").count() == 0

    laptop("#search").fill("UPST")
    laptop("#located button").click()
    laptop.says("#chosen", "upstairs: attic · floor 1")
    assert laptop(".dot .label").all_inner_texts() == ["upstairs"]
    laptop("#show-rooms").click()
    laptop.says("#room-list div", "upstairs")

    mosquitto.stop()
    laptop.says("#where-name", "Not connected")
    mosquitto.start()
    laptop.says("#where-name", "4 of 6 located")
    laptop.says("#where-detail", "1 offline")


@pytest.fixture
def place_plan(surveyed, server, drawn_plan):
    server.place(drawn_plan(), floor=0, length={"pixels": [[0, 0], [400, 0]], "metres": 10})
    server.process.kill()


def test_strangers_messages_stay_text_on_a_phone_without_a_site(mosquitto, start_web, phone, site):
    mosquitto.settings()
    messages = {
        "__proto__/availability": "online",
        "__proto__/health": json.dumps({"device": HOSTILE, "version": HOSTILE, "state": "fix", "model": HOSTILE}),
        "__proto__/position": json.dumps({"state": "fix", "room": HOSTILE, "place": HOSTILE, "x": 1e300, "y": 0}),
        "junk/availability": "online",
        "junk/position": "[" * 3000,
        "<b>/availability": "online",
    }
    for topic, payload in messages.items():
        mosquitto.publish(f"wifiloc/{topic}", payload, "--retain")
    phone.page.goto((server := start_web("--fleet")).url)
    phone.says("#where-name", "1 of 2 located")
    phone.says("#lost", "no readable position")
    phone("#located button").tap()
    phone.says("#chosen", '<img src=x onerror="document.title=1">\\u202e')
    phone.says("#room-list", "<img src=x")
    assert phone("img").count() == 0
    for part in ("availability", "position"):
        mosquitto.publish(f"wifiloc/junk/{part}", "", "--retain")
    phone.says("#where-name", "1 of 1 located")
    assert (server.ask("/live").status, server.ask("train", b"").status) == (403, 405)
    assert not site.folder.exists()


def test_what_keeps_the_page_from_the_broker_is_said_at_once(mosquitto, wifiloc):
    assert "[mqtt]" in wifiloc("web", "--fleet", "--port", 0, status=1).stderr
    mosquitto.settings(username="nobody")
    assert "refused the login" in wifiloc("web", "--fleet", "--port", 0, status=1).stderr
    assert "scans nothing" in wifiloc("web", "--fleet", "--scanner", "simulated", status=2).stderr


def test_without_tls_a_page_that_was_left_open_does_not_log_in_again(mosquitto, start_web):
    mosquitto.settings(host="127.1", port=mosquitto.plain, tls=False)  # loopback, spelled like another machine
    server = start_web("--fleet")
    mosquitto.stop()
    with socket.create_server(("127.0.0.1", mosquitto.plain)) as stranger:
        server.until(lambda update: "connect_anywhere" in (update["problem"] or ""))
        assert not select.select([stranger], [], [], 0.5)[0]


def test_a_device_that_stops_repeating_itself_is_offline():
    fleet = Fleet("a/b")
    fleet.take(Received("a/b/pi/availability", b"offline", True, 40), now=0)
    assert [fleet.rows(now)["pi"].condition for now in (40, 41)] == ["lost", "offline"]


def test_devices_past_the_limit_are_left_out_and_that_is_said(monkeypatch):
    monkeypatch.setattr(fleets, "MAX_DEVICES", 2)
    fleet = Fleet("w")
    for name in "abc":
        fleet.take(Received(f"w/{name}/availability", b"online", True, None), now=0)
    assert (list(fleet.rows(0)), fleet.overflowed) == (["a", "b"], True)


VALUES = st.none() | st.floats() | st.integers() | st.text() | st.sampled_from(["fix", "unknown", "x" * 9000])
FIELDS = st.sampled_from(["state", "reason", "room", "place", "x", "y", "radius", "floor", "device", "model"])


@given(st.sampled_from(["health", "position"]), st.dictionaries(FIELDS, VALUES, max_size=2) | st.binary())
def test_any_payload_gives_a_row_of_bounded_size(part, payload):
    if isinstance(payload, dict):
        payload = json.dumps({"state": "fix", "device": "d", "version": "1", "x": 1, "y": 1} | payload).encode()
    fleet = Fleet("w")
    for one in ("availability", part):
        fleet.take(Received(f"w/pi/{one}", payload if one == part else b"online", False, None), now=0)
    assert len(repr(fleet.rows(0)["pi"])) < 6000
