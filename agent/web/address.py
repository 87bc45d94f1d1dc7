"""Where the page listens, and the addresses that reach it."""

from __future__ import annotations

import errno
import socket
from ipaddress import ip_address
from pathlib import Path

from wifiloc.positioning.errors import WifilocError

USUAL_PORT = 8642
GLOBAL_SCOPE = 0  # RT_SCOPE_UNIVERSE: neither loopback nor link-local
IFF_RUNNING = 0x40


def listen(host: str, port: int | None) -> socket.socket:
    """With no port given, the usual one, or any if that is taken."""
    try:
        family, *_, address = socket.getaddrinfo(host, USUAL_PORT if port is None else port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, dualstack_ipv6=host == "::")
    except (socket.gaierror, UnicodeError):
        raise WifilocError(f"--host {host} is no address, nor a name that has one") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port is None:
            return listen(host, 0)
        causes = {
            errno.EADDRINUSE: f"port {port} is in use: choose another with --port",
            errno.EADDRNOTAVAIL: f"{host} is not an address of this device: --host 0.0.0.0 listens on all of them",
        }
        raise WifilocError(causes.get(error.errno or 0, f"cannot listen on {host}: {error.strerror}")) from None


def authorities(listener: socket.socket) -> list[str]:
    """Each `host:port` that reaches it, the likeliest for a phone first."""
    host, port = listener.getsockname()[:2]
    hosts = (_own_addresses() or ["127.0.0.1"]) if ip_address(host).is_unspecified else [host]
    return [f"[{one}]:{port}" if ":" in one else f"{one}:{port}" for one in hosts]


def _own_addresses() -> list[str]:
    """From the kernel's tables, so that nothing is sent. Wi-Fi comes first, then the way out, then bridges and VPNs."""
    from pyroute2 import IPRoute

    with IPRoute() as kernel:
        names = {link["index"]: link.get("ifname") for link in kernel.get_links() if link["flags"] & IFF_RUNNING}
        ways_out = {route.get("oif") for route in kernel.get_default_routes(family=socket.AF_INET)}
        found = [
            (one["index"], one.get("local"))
            for one in kernel.get_addr(family=socket.AF_INET)
            if one["scope"] == GLOBAL_SCOPE and one["index"] in names
        ]
    wireless = {index for index, name in names.items() if Path("/sys/class/net", name, "phy80211").exists()}
    return [address for _, address in sorted(found, key=lambda one: (one[0] not in wireless, one[0] not in ways_out))]
