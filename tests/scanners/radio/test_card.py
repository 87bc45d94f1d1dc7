"""`wifiloc doctor --card` on the stand-in kernel."""

import asyncio
import random

import pytest

from wifiloc.agent.doctor.card import examine_card
from wifiloc.agent.settings import load_settings
from wifiloc.scanners.nl80211 import radio

from .drivers import DRIVERS


@pytest.fixture
def examine(kernel, monkeypatch):
    """The findings by subject, among 50 APs that fade."""
    fading = random.Random(0)
    kernel.air = {ap: (-40 - ap, (2412, 2437, 2462, 5180)[ap % 4]) for ap in range(1, 51)}
    kernel.level = lambda ap: kernel.air[ap][0] + fading.gauss(0, 3)
    monkeypatch.setattr(asyncio.events, "new_event_loop", kernel.clock.new_loop)

    def run(**flags):
        findings = examine_card(load_settings(**flags), lambda: None)
        return {each.subject: f"{each.verdict} {each.text}: {each.fix}" for each in findings}

    return run


def test_each_driver_is_named_and_judged_and_no_network_is(examine, kernel, driver):
    began = kernel.now()
    found = examine()
    assert 60 <= kernel.now() - began < 75
    assert driver.name in found["driver"]
    assert found["missed"].startswith("ok a sweep misses")
    if driver.keeps_aps_s:
        assert found["verdict"].startswith("note this card works")
        assert "rtw88" in found["verdict"]
    else:
        assert found["verdict"].startswith("ok")
    assert not any(secret in text for text in found.values() for secret in ("02:00", "net"))


def test_a_card_that_listens_too_briefly_fails(examine, kernel):
    kernel.load(DRIVERS["rtw88"]._replace(dwell=None))
    found = examine()
    assert found["missed"].startswith("FAIL")
    assert "active = true" in found["verdict"]
    assert examine(active=True)["verdict"].startswith("ok")


def test_frozen_levels_fail(examine, kernel):
    del kernel.level
    assert examine()["frozen"].startswith("FAIL 100%")


def test_a_cache_is_seen_also_in_a_driver_of_unknown_name(examine, kernel):
    kernel.load(DRIVERS["realtek-vendor"]._replace(name="other"))
    assert examine()["cached"].startswith("note")


def test_without_privilege_it_says_so_at_once(examine, kernel):
    kernel.privileged = False
    assert examine()["verdict"] == "FAIL the card was not tested: run it with sudo"


def test_the_address_in_an_interfaces_name_is_not_shown(examine, kernel):
    kernel.add_link("wlx00c0ca123456", radio.STATION)
    found = examine(interface="wlx00c0ca123456")
    assert "wlx... is down" in found["radio"]
    assert "123456" not in str(found)
