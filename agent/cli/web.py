from __future__ import annotations

import io
import sys

import click

from wifiloc.agent.cli.options import current_settings, flag_given, speed_option
from wifiloc.agent.cli.sources import source_options
from wifiloc.agent.cli.terminal import say, show
from wifiloc.agent.sources import SourceFlags

BLACK_ON_WHITE = "\x1b[97;40m{}\x1b[0m"  # whatever the terminal's theme: the code's light squares are the drawn ones


@click.command()
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 lets a phone in.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8642, or any free one]")
@speed_option
@click.option("--fleet", is_flag=True, help="Show every device on the MQTT broker instead. It changes nothing.")
@source_options
def web(host: str, port: int | None, speed: float, fleet: bool, wanted: SourceFlags) -> None:
    """Survey by tapping a floor plan, and watch the position live.

    It prints the page's address. That holds a token, which is new at each run: whoever has it can see the position
    and change the survey.

    \b
    Example:
      wifiloc web
      wifiloc web --host 0.0.0.0     # on a headless Pi: scan the QR code with a phone
      wifiloc web --fleet
    """
    if fleet and wanted.names_a_source:
        raise click.UsageError("--fleet scans nothing itself, so it takes no scanner or replay")
    import asyncio
    import logging
    from ipaddress import ip_address

    import segno

    from wifiloc.agent.web import address
    from wifiloc.agent.web.fleet import serve as serve_fleet
    from wifiloc.agent.web.server import serve

    def ready(token: str) -> None:
        url, *others = (f"http://{authority}/{token}/" for authority in authorities)
        if ip_address(listener.getsockname()[0]).is_loopback:
            say("Open this on this device. For a phone, add --host 0.0.0.0, which prints a QR code. Ctrl-C stops.")
        else:
            code = io.StringIO()
            segno.make_qr(url, error="L").terminal(code, compact=True)
            for line in code.getvalue().splitlines():
                print(BLACK_ON_WHITE.format(line) if sys.stderr.isatty() else line, file=sys.stderr)
            for other in others:
                say(f"On another of this device's networks: {other}")
            say("Scan the code with a phone on the same network, or open this. Ctrl-C stops.")
        show(url)
        sys.stdout.flush()

    logging.getLogger("wifiloc.agent.daemon.locator").disabled = True  # a new site has no model, and the page says so
    settings, wanted = current_settings(), wanted._replace(speed=speed, loop=True)
    with address.listen(host, port) as listener:
        authorities = address.authorities(listener)
        if fleet:
            asyncio.run(serve_fleet(settings, listener, host, ready))
        else:
            named_socket = flag_given("socket")
            asyncio.run(serve(settings, wanted, listener, host, named_socket=named_socket, ready=ready, say=say))
