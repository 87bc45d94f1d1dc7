from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wifiloc.agent.settings import Settings, load_settings
from wifiloc.positioning import WifilocError


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("WIFILOC_CONFIG", str(tmp_path / "wifiloc.toml"))
    monkeypatch.delenv("WIFILOC_SITE")
    monkeypatch.delenv("WIFILOC_SOCKET")
    return tmp_path / "wifiloc.toml"


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    config.write_text('interval = 1\nmax_interval = 30\ndevice = "file"\n[mqtt]\nhost = "broker"\n')
    monkeypatch.setenv("WIFILOC_INTERVAL", "4")
    monkeypatch.setenv("WIFILOC_DEVICE", "variable")
    monkeypatch.setenv("WIFILOC_MQTT_HOST", "other")
    found = load_settings(device="flag", interval=None)
    assert (found.max_interval, found.interval, found.device, found.mqtt.host) == (30, 4, "flag", "other")


def test_paths_in_the_file_are_relative_to_it(config):
    config.write_bytes(b'\xef\xbb\xbfsite = "here"\r\nsocket = "~/s"\r\n')
    assert (load_settings().site, load_settings().socket) == (config.with_name("here"), Path.home() / "s")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("intervall = 3", "intervall"),
        ("interval = nan", "interval"),
        ("\nsite = \n", "line 2"),
        ("site = 3", "site"),
        ("max-interval = 3", "did you mean `max_interval`"),
        ("interface = wlan1", "needs quotes"),
        ("nmea = true", r"write \[nmea\]"),
        ('[mqtt]\nhost = "a"\npassword = "x"', "did you mean `password_file`"),
        ('[mqtt]\nhost = "a:1883"', "goes in `port`"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(config, text, cause):
    config.write_text(text)
    with pytest.raises(WifilocError, match=f"wifiloc.toml.*{cause}"):
        load_settings()


def test_what_config_prints_is_a_settings_file(config, wifiloc):
    config.write_text('device = "a \\"b\\" é"\nallow_nomap = ["AA-BB-CC-DD-EE-FF"]\n[mqtt]\nhost = "broker"\n')
    before = load_settings()
    config.write_text(wifiloc("config").stdout)
    assert load_settings() == before
    assert before.allow_nomap == ["aa:bb:cc:dd:ee:ff"]


VALUES = st.sampled_from(
    ["1", "-1", "inf", "true", '"x"', '"~nobody/\\u0000"', "[1]", "{}", "{host = 1}", "1979-05-27"]
)


@given(st.binary() | st.tuples(st.sampled_from(Settings.__struct_fields__), VALUES).map(" = ".join).map(str.encode))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_file_gives_settings_or_a_message(config, text):
    config.write_bytes(text)
    try:
        assert 0 <= load_settings().interval <= 3600
    except WifilocError as error:
        assert str(config) in str(error)
