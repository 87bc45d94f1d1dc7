"""A fleet on one mosquitto, and its page: python benchmarks/fleet.py [DEVICES]. All of it stays on loopback.

Each device is the daemon's own publisher on a connection of its own, with invented positions.
"""

import getpass
import json
import os
import random
import resource
import select
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from measuring import ENVIRONMENT, WIFILOC, Table

from wifiloc.agent.outputs import broker
from wifiloc.agent.outputs.feed import News, Surveyed
from wifiloc.agent.outputs.mqtt import Publisher
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.protocol import Status
from wifiloc.positioning.position import Position

SCAN_S = 2.0  # the daemon's pace on the move; here every device moves past its dead band at every scan
MOVING_S = 30.0
PATIENCE_S = 120.0
HALL_M = 200, 100
SURVEYED = Surveyed(trained=0, coordinates=True, floors=False, anchored=False)
STATUS = Status(uptime=0, scans=0, clients=0, model="20270101-00000000", model_trained=1798761600)


def wait_for_sockets(seconds, read, write):
    poll = select.poll()  # select cannot take this many descriptors
    poll.register(*read, select.POLLIN | (select.POLLOUT if write else 0))
    poll.poll(1000 * seconds)


class Device:
    def __init__(self, settings, number):
        self.name, self.spot = f"cart-{number}", [random.uniform(0, side) for side in HALL_M]
        self.broker = broker.Broker(settings, self.name, wait_for_sockets)
        self.publisher = Publisher(self.broker, settings, self.name)
        self.publisher.connect()
        self.move()
        self.broker.settle()

    def move(self):
        self.spot[0] = round((self.spot[0] + 2) % HALL_M[0], 2)
        position = Position(state="fix", cell="1", room="hall", x=self.spot[0], y=self.spot[1], radius=3.0)
        self.publisher.publish(News(position, "home", None, SURVEYED, STATUS), time.monotonic())
        for _ in range(2):  # one thread drives all devices, so it must wait for none
            self.broker.step(0)


class Stream(threading.Thread):
    """The page's live stream, as a browser gets it."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.rows, self.sent_at, self.delays, self.bytes = {}, {}, [], 0
        self._lines = build_opener(ProxyHandler({})).open(f"{url}live")
        self.start()

    def run(self):
        for line in iter(self._lines.readline, b""):
            self.bytes += len(line)
            for row in json.loads(line[5:])["changed"] if line.strip() else []:
                self.rows[row["id"]] = row["condition"]
                if sent_at := self.sent_at.pop((row["id"], row.get("x")), None):
                    self.delays.append(time.monotonic() - sent_at)

    def all_are(self, condition, count):
        return list(self.rows.values()).count(condition) == count


def seconds_until(condition):
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > PATIENCE_S:
            sys.exit("waited in vain")
        time.sleep(0.02)
    return time.monotonic() - started


def usage(process):
    """Seconds of CPU time, and megabytes of resident memory."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(
        fields[21]
    ) * resource.getpagesize() / 1e6


def start(stack, *words, **options):
    process = stack.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL, **options))
    stack.callback(process.kill)
    return process


def start_broker(stack, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "broker.conf").write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\nallow_anonymous true\n")
    (folder / "wifiloc.toml").write_text(f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n')
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit("this needs mosquitto")
    process = start(stack, program, "-c", folder / "broker.conf")
    time.sleep(1)
    return process, MqttSettings(host="127.0.0.1", port=port)


def open_tab(stack, url):
    """Returns the tab, and a function that gives the CPU seconds of its main thread."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    chromium = shutil.which("chromium") or sys.exit("this needs Chromium")
    tab = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium, args=quiet).new_page()
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    tab.goto(url)
    return tab, lambda: {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}[
        "TaskDuration"
    ]


def keep_moving(devices, stream):
    """Returns how many positions were published."""
    started, moves = time.monotonic(), 0
    while time.monotonic() - started < MOVING_S:
        time.sleep(max(started + moves * SCAN_S / len(devices) - time.monotonic(), 0))
        device = devices[moves % len(devices)]
        stream.sent_at[device.name, round((device.spot[0] + 2) % HALL_M[0], 2)] = time.monotonic()
        device.move()
        moves += 1
    return moves


def measure(add, count, stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    mosquitto, settings = start_broker(stack, folder)
    devices = [Device(settings, number) for number in range(count)]
    started, environment = time.monotonic(), ENVIRONMENT | {"WIFILOC_CONFIG": str(folder / "wifiloc.toml")}
    words = WIFILOC, "--site", folder / "site", "web", "--fleet", "--port", "0"
    server = start(stack, *words, stdout=subprocess.PIPE, env=environment)
    stream = Stream(url := server.stdout.readline().decode().strip() or sys.exit("`web --fleet` did not start"))
    seconds_until(lambda: len(stream.rows) == count)
    add("from the command to the last device", f"{time.monotonic() - started:.1f} s")
    tab, tab_cpu = open_tab(stack, url)
    for device in devices:
        device.move()
    tab.wait_for_selector(f".dot:nth-child({count})", state="attached")

    before, tab_before, bytes_before = [usage(one)[0] for one in (mosquitto, server)], tab_cpu(), stream.bytes
    add("positions a second", f"{keep_moving(devices, stream) / MOVING_S:.0f}")
    for name, process, cpu_before in zip(("mosquitto", "web --fleet"), (mosquitto, server), before, strict=True):
        cpu, mb = usage(process)
        add(name, f"{(cpu - cpu_before) / MOVING_S:.0%} of a core, {mb:.0f} MB")
    add("the browser's main thread", f"{(tab_cpu() - tab_before) / MOVING_S:.0%} of a core")
    add("to each open page", f"{(stream.bytes - bytes_before) / MOVING_S / 1000:.0f} kB/s")
    cuts = statistics.quantiles(stream.delays, n=100)
    add("from a device to the page's stream", f"median {cuts[49]:.2f} s, 99th percentile {cuts[98]:.2f} s")
    if picture := os.environ.get("SCREENSHOT"):
        tab.screenshot(path=picture)
    for device in devices:
        device.broker.close()
    add("from a cut to the last `offline`", f"{seconds_until(lambda: stream.all_are('offline', count)):.1f} s")


if __name__ == "__main__":
    random.seed(0)
    broker.KEEPALIVE_S = 600  # the first devices are silent while the others and the browser start
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    devices = int(sys.argv[1]) if sys.argv[1:] else 1000
    with ExitStack() as cleanup:
        measure(lambda what, result: Table().add(f"{devices:,}", what, result), devices, cleanup)
