"""What is published, and when. test_mosquitto.py has the real broker."""

import json
import re

import pytest

from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.feed import LATE_ARRIVAL_S, Feed, News, Surveyed
from wifiloc.agent.outputs.home_assistant import discovery
from wifiloc.agent.outputs.login import read_password, uses_tls
from wifiloc.agent.outputs.mqtt import DeadBand
from wifiloc.agent.outputs.presence import RESTART_S, Arrival, Presence
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.outputs.topics import device_id
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Guess, Position

SITE = Surveyed(trained=1, coordinates=True, floors=True, anchored=False)


def fix(**fields):
    return Position(state="fix", **{"cell": "1", "room": "hall", "x": 0.0, "y": 0.0, "confidence": 0.9} | fields)


def away():
    return Position(state="unknown", reason="no surveyed access point was heard", aps=0)


def nearby(aps=8):
    """In the garden, or an unsurveyed room."""
    return Position(state="unknown", aps=aps, guess=Guess(room="hall"))


def published(*positions, pause=2.0):
    band, presence, numbers = DeadBand(1.5), Presence(0), []
    for number, position in enumerate(positions):
        news = News(position, presence.update(position, 14, number * pause), surveyed=SITE)
        band.offer(news, number * pause)
        band.offer(news, number * pause)  # the output also wakes for the broker
        if band.shown is news:
            numbers.append(number)
    return numbers


def test_jitter_is_not_published_but_a_slow_drift_is():
    assert published(fix(), fix(x=0.6, cell="2"), fix(x=1.2), fix(x=1.8), fix(x=2.4)) == [0, 3]


@pytest.mark.parametrize("change", [{"room": "den"}, {"floor": 2}, {"place": "office"}])
def test_another_room_floor_or_place_is_published_however_near(change):
    assert published(fix(), fix(**change)) == [0, 1]


def test_confidence_alone_is_published_once_a_minute_at_most():
    assert published(*(fix(confidence=0.5 if n else 0.9) for n in range(5)), pause=25) == [0, 3]


def test_one_empty_scan_is_not_leaving_home_but_two_are():
    assert published(fix(), away(), fix(), away(), away(), away(), fix()) == [0, 4, 6]


def test_a_new_model_is_published_as_it_may_have_a_new_anchor():
    band = DeadBand(1.5)
    band.offer(News(fix(), "home", surveyed=SITE), 0)
    band.offer(News(fix(lat=1.0, lon=2.0), "home", surveyed=SITE._replace(trained=2)), 1)
    assert band.shown.position.lat == 1.0


@pytest.mark.parametrize(
    ("positions", "places"),
    [
        ([fix(), fix(place="Home"), fix(place="office")], ["home", "home", "office"]),
        ([fix(), away(), away(), nearby(), fix()], ["home", None, "not_home", "not_home", "home"]),
        ([fix(place="office"), nearby(), away(), nearby()], ["office", "office", None, "office"]),
        ([nearby()], ["home"]),
        ([nearby(aps=1), nearby(aps=1)], [None, "not_home"]),  # a phone's hotspot
        ([Position(state="stale"), fix(), Position(state="stale")], [None, "home", "unknown"]),
        ([Position(state="no-radio")], ["unknown"]),
    ],
)
def test_the_place_that_a_device_counts_as_being_in(positions, places):
    presence = Presence(0)
    assert [presence.update(position, 14, now) for now, position in enumerate(positions)] == places


def test_a_start_that_brings_no_scan_ends_as_offline():
    assert Presence(0).update(Position(state="stale"), 14, RESTART_S) == "unknown"


def test_only_coming_from_somewhere_else_is_an_arrival():
    presence, arrivals = Presence(0), []
    for now, position in enumerate([fix(), Position(state="no-radio"), fix(), away(), away(), fix(), fix(place="b")]):
        presence.update(position, 14, now)
        arrivals.append(presence.arrival and presence.arrival.place)
    assert arrivals == [None] * 5 + ["home", "b"]


def test_an_arrival_waits_for_the_output_but_not_for_ever():
    feed = Feed("mqtt", Supervisor())
    now = Clock().now()
    assert feed.take_arrival(News(fix(), "home", Arrival("home", now - LATE_ARRIVAL_S - 1))) is None
    news = News(fix(), "home", Arrival("home", now - 60))
    assert [feed.take_arrival(news), feed.take_arrival(news)] == ["home", None]


def test_hostile_device_names_stay_out_of_topics_and_templates():
    names = ["a/b", "a+b", "a#b", "a b", "a_b", "{{ 7*7 }}", "küche", "kuche", "日本", "中国", "", "x" * 256, "x" * 255]
    assert len({device_id(name) for name in names}) == len(names)
    for name in names:
        for topic, payload in discovery("homeassistant", "wifiloc/id", name, SITE).items():
            assert re.fullmatch(r"homeassistant/\w+/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config", topic)
            assert json.loads(payload)["device"]["name"] == name
            assert "7*7" not in json.loads(payload).get("value_template", "")


def test_sensors_that_the_site_cannot_fill_are_removed_but_not_for_want_of_a_model():
    rooms_only = discovery("h", "t", "pi", SITE._replace(coordinates=False, floors=False))
    assert {topic.split("/")[3] for topic, payload in rooms_only.items() if not payload} == {"floor", "x", "y"}
    assert all(discovery("h", "t", "pi", None).values())


@pytest.mark.parametrize(
    ("given", "tls"),
    [
        ({"host": "broker.example"}, True),
        ({"host": "192.0.2.1", "port": 9000}, True),
        ({"host": "broker.example", "port": 1883}, False),
        ({"host": "broker.example", "tls": False}, False),
        ({"host": "localhost"}, False),
        ({"host": "::1"}, False),
        ({"host": "127.0.0.1", "port": 8883}, True),
    ],
)
def test_tls_is_the_default_for_a_broker_elsewhere(given, tls):
    assert uses_tls(MqttSettings(**given)) is tls


@pytest.mark.parametrize("saved", ["pä ss ", "pä ss \n", "pä ss \r\n", "\ufeffpä ss \r\n  \r\n"])
def test_a_password_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "p").write_bytes(saved.encode())
    assert read_password(MqttSettings(host="h", username="u", password_file=tmp_path / "p")) == "pä ss "


@pytest.mark.parametrize("saved", [b"user\nhunter2\n", "hunter2".encode("utf-16"), b"hunter2" * 10_000])
def test_a_wrong_password_file_is_refused_and_not_quoted(tmp_path, saved):
    (tmp_path / "p").write_bytes(saved)
    with pytest.raises(WifilocError, match="the password file") as caught:
        read_password(MqttSettings(host="h", username="u", password_file=tmp_path / "p"))
    assert "hunter2" not in str(caught.value).replace(str(tmp_path), "")
