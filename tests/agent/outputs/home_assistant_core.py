"""A real Home Assistant core with only what presence needs. It runs in Home Assistant's own Python.

Usage: home_assistant_core.py FOLDER HTTP_PORT BROKER_PORT USER PASSWORD. FOLDER holds automations.yaml.
It prints a JSON line for each change of state, each automation that fires, and each error.
"""

import asyncio
import json
import logging
import signal
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, core_config, loader
from homeassistant.components import network
from homeassistant.helpers import recorder
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml

FOLDER, HTTP_PORT, BROKER_PORT, USER, PASSWORD = sys.argv[1:]
BROKER = "127.0.0.1", int(BROKER_PORT)


def tell(**line):
    print(json.dumps(line, default=str), flush=True)


def allow_only_the_broker(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address, allowed = arguments[1], arguments[1] in (None, BROKER)
    elif event == "socket.bind":  # paho names no source address before it connects
        address, allowed = arguments[1], arguments[1][0] == BROKER[0] or arguments[1] == ("", 0)
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        address, allowed = arguments[0], arguments[0] == BROKER[0]
    else:
        return
    if not allowed:
        tell(error=f"{event} of {address} was stopped")
        raise PermissionError(address)


class Errors(logging.Handler):
    def emit(self, record):
        tell(error=f"{record.name}: {self.format(record)}")


async def main():
    hass = core.HomeAssistant(FOLDER)
    hass.config.skip_pip = True
    Path(FOLDER, "configuration.yaml").touch()
    config = {
        "http": {"server_host": ["127.0.0.1"], "server_port": int(HTTP_PORT)},
        "recorder": {"db_url": f"sqlite:///{FOLDER}/recorder.db"},
        "zone": [{"name": "Büro 2", "latitude": 50, "longitude": 8}],
        "person": [{"id": "owner", "name": "Owner", "device_trackers": ["device_tracker.pi"]}],
        "automation": load_yaml(Path(FOLDER, "automations.yaml")),
    }
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, {"latitude": 52.5, "longitude": 13.25, "time_zone": "UTC"})
    recorder.async_initialize_recorder(hass)

    @core.callback
    def changed(event):
        if state := event.data["new_state"]:
            tell(entity=state.entity_id, state=state.state, attributes=dict(state.attributes))

    hass.bus.async_listen("state_changed", changed)
    hass.bus.async_listen("automation_triggered", core.callback(lambda event: tell(fired=event.data["name"])))
    for name in ("homeassistant", "http", "recorder", "zone", "person", "mqtt"):
        assert await async_setup_component(hass, name, config), name
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            data={"broker": BROKER[0], "port": BROKER[1], "username": USER, "password": PASSWORD, "protocol": "5"},
            options={},
            version=2,
            minor_version=1,
            source="user",
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    assert await async_setup_component(hass, "automation", config)
    stop = asyncio.Event()
    hass.loop.add_signal_handler(signal.SIGTERM, stop.set)
    await hass.async_start()
    await stop.wait()
    await hass.async_stop()


network.util.async_get_source_ip = lambda target: BROKER[0]  # it would ask the routing table for a public address
sys.addaudithook(allow_only_the_broker)
logging.basicConfig(level=logging.WARNING, handlers=[Errors()])
asyncio.run(main())
