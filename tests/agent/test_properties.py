"""Whatever is typed, set or sent, the result is sound or a one-line refusal."""

import io
import json
import math
from contextlib import suppress

import click
import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from wifiloc.agent import Client
from wifiloc.agent.cli.anchor import LatLon
from wifiloc.agent.cli.options import POINT
from wifiloc.agent.settings import Settings, load_settings
from wifiloc.agent.web import pictures, requests
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.store import Store

thorough = settings(max_examples=150, suppress_health_check=list(HealthCheck))

numbers = st.sampled_from(["nan", "inf", "-inf", "1e999", "-1", "0", "1e8", "9" * 400, "52.5"]) | st.floats().map(str)
words = numbers | st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=8)
pairs = st.tuples(*[st.floats(-1e8, 1e8) | st.sampled_from([0.0, 1e8, 1e8 - 50, 500.0])] * 2)


def is_finite(value):
    return "NaN" not in (text := json.dumps(msgspec.to_builtins(value))) and "Infinity" not in text


@pytest.mark.parametrize("kind", [POINT, LatLon()])
@given(text=words | st.tuples(words, st.sampled_from([",", ", ", ";"]), words).map("".join))
def test_a_typed_point(kind, text):
    with suppress(click.BadParameter):
        assert all(map(math.isfinite, kind.convert(text, None, None)))


@thorough
@given(key=st.sampled_from([*Settings.__struct_fields__, "mqtt_port", "mqtt_dead_band", "nmea_port"]), text=words)
def test_a_variable(monkeypatch, key, text):
    with monkeypatch.context() as patch, suppress(WifilocError):
        patch.setenv("WIFILOC_MQTT_HOST", "localhost")
        patch.setenv(f"WIFILOC_{key.upper()}", text)
        found = load_settings()
        assert math.isfinite(found.interval + found.max_interval + found.mqtt.dead_band)


@thorough
@given(method=st.sampled_from(list(METHODS)), text=words, data=st.data())
def test_a_parameter(method, text, data):
    name = data.draw(st.sampled_from([*Recipe(method, cleaning="log-normal").parameter_names(), "other"]))
    with suppress(WifilocError):
        assert is_finite(Recipe().changed(method, "log-normal", {name: text}).parameters())


@thorough
@given(
    chunk=st.binary()
    | st.sampled_from([b'{"type":"position","state":', b'{"type":', b"["]).flatmap(
        lambda start: words.map(lambda word: start + word.encode() + b"}")
    )
)
def test_a_line_from_the_socket(chunk):
    client = Client("unused")
    client._received(chunk + b"\n")
    with suppress(WifilocError):
        assert client._parsed() is None


@thorough
@given(pixels=st.tuples(pairs, pairs), spots=st.tuples(pairs, pairs), metres=st.floats(0, exclude_min=True))
def test_a_plan_placed_from_the_page_can_be_read_back(pixels, spots, metres):
    with Store.in_memory() as store:
        upload, pins = pictures.Picture(b"p", (900, 900)), list(map(floorplans.Pin, pixels, spots))
        shown, length = floorplans.digest_of(upload.webp), floorplans.Length(pixels, metres)
        for how in ({"pins": pins}, {"length": length, "pins": pins[:1]}):
            with suppress(WifilocError):
                requests.PlacePlan(picture=shown, **how).save(store, upload)
            with suppress(WifilocError):
                requests.Rescale(picture=shown, length=length).apply(store)
            assert all(is_finite(plan.corners) for plan in floorplans.plans(store).values())


@pytest.mark.parametrize("kind", pictures.FORMATS)
@given(data=st.data())
@settings(max_examples=40)
def test_a_damaged_picture(kind, data):
    Image.radial_gradient("L").resize((16, 16)).save(file := io.BytesIO(), kind)
    damaged = bytearray(file.getvalue())
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with suppress(WifilocError):
        assert max(pictures.reencode(bytes(damaged)).size) <= pictures.KEPT_SIDE_PIXELS
