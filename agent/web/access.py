"""Who may use the page: only a browser that has the token, asked for this device, and runs the page itself."""

from __future__ import annotations

import secrets
import socket
from contextlib import suppress
from importlib.resources import files
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

TOKEN_BYTES = 16

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# For a document that carries its own styles and pictures, and runs nothing.
STYLED_ONLY = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
    )
}


def new_token() -> str:
    """It is the first part of every path. A cookie would also go to every other server on this host."""
    return secrets.token_hex(TOKEN_BYTES)


def guard(token: str, host: str) -> Middleware:
    """`host` is the one that the user asked to listen on."""
    own_name = socket.gethostname().lower()
    names = {"localhost", host.lower(), own_name, f"{own_name}.local"}
    old_address = (files(__package__) / "static/old-address.html").read_text("utf-8")

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        authority = request.headers.get("Host", "")
        if not _is_this_device(authority, names, request):
            raise web.HTTPForbidden(text="That is not a name of this device. Open the address that wifiloc printed.")
        if request.headers.get("Origin") not in (None, f"http://{authority}"):
            raise web.HTTPForbidden(text="Other sites may not use this page.")
        given = request.rel_url.raw_path.removeprefix("/").partition("/")[0]
        if not (given.isascii() and secrets.compare_digest(given, token)):
            raise web.HTTPForbidden(text=old_address, content_type="text/html", headers=STYLED_ONLY)
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _is_this_device(authority: str, names: set[str], request: web.Request) -> bool:
    """A stranger's name that resolves to this device is DNS rebinding. The port may differ, through `ssh -L`."""
    with suppress(ValueError):
        name = urlsplit(f"//{authority}").hostname or ""
        reached = (request.get_extra_info("sockname") or [""])[0]
        return name in names or _address(name).is_loopback or _address(name) == _address(reached)
    return False


def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
