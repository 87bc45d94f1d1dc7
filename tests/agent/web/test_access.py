import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytest

from wifiloc.agent.web import address
from wifiloc.agent.web.pictures import MAX_UPLOAD_BYTES
from wifiloc.positioning.errors import WifilocError


def test_only_the_token_this_device_and_the_page_itself_get_in(server, site):
    assert server.printed == server.url
    for path in ("/", "/site", "/page.js", "/live", f"/{server.token[:-1]}/", f"/{server.token}0/site", "/%FF/"):
        answer = server.ask(path)
        assert answer.status == 403, path
        assert server.token not in answer.body.decode()
    assert server.ask("/visit", {"name": "a"}).status == 403
    for host in ("rebound.example", "localhost.example", "[", ""):
        assert server.ask("site", Host=host).status == 403, host
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert server.ask("visit", {"name": "a"}, Origin=origin).status == 403, origin
    assert not site.survey_path.exists()
    assert server.ask("site", Host="localhost:9000", Origin="http://localhost:9000").status == 200  # through ssh -L
    assert server.ask(f"/{server.token}").headers["Location"] == f"/{server.token}/"

    for path in ("", "/", "site", "missing"):
        headers = server.ask(path).headers
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';")
        assert "script-src" not in policy if path == "/" else "script-src 'self';" in policy
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert server.ask("../routes.py").status == 404


def test_bad_requests_get_one_line_and_leave_no_trace_of_the_token(server):
    pixels = [[0, 0], [100, 0]]
    for path, body in (
        ("visit", b"{"),
        ("visit", b'{"name": "\xff"}'),
        ("visit", b'{"name": "a", "at": [1e999, 0]}'),
        ("visit", b'{"name": "a", "at": ' + b"[" * 10_000),
        ("visit", {"name": " "}),
        ("visit", {"name": "a" * 257}),
        ("visit", {"name": "a", "floor": 1.5}),
        ("undo", {"id": 1, "what": "none"}),
        ("rescale", {"picture": "none", "length": {"pixels": pixels, "metres": 5}}),
        ("plan", {"picture": "none"}),
        ("upload?page=x", b"x"),
        ("upload", b""),
    ):
        answer = server.ask(path, body)
        assert (answer.status, len(answer.body.splitlines())) == (400, 1), (path, body)
    assert server.ask("visit", b" " * 20_000).status == 413
    assert server.ask("visit", iter([b" " * 20_000])).status == 413  # with no length given
    assert server.ask("upload", b"", **{"Content-Length": str(MAX_UPLOAD_BYTES + 1)}).status == 413
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(f"GET /{server.token}/ \x01 nonsense\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)

    server.process.terminate()
    messages = server.process.communicate()[1]
    assert server.process.returncode == 0
    assert server.token not in messages
    assert "Traceback" not in messages


def test_for_a_phone_it_prints_a_qr_code_of_an_address_of_this_device(start_web):
    import segno

    server = start_web("--host", "0.0.0.0", "--scanner", "simulated")
    assert not ip_address(urlsplit(server.printed).hostname).is_unspecified
    assert server.ask("").status == 200
    server.process.terminate()
    lines = [line for line in server.process.communicate()[1].splitlines() if "█" in line or "▀" in line]
    halves = ([[char not in light for char in line] for line in lines] for light in ("█▀", "█▄"))
    dark = [row for pair in zip(*halves, strict=True) for row in pair]
    code = [list(map(bool, row)) for row in segno.make_qr(server.printed, error="L").matrix_iter()]
    assert dark[: len(code)] == code


def test_a_port_in_use_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with address.listen("127.0.0.1", 0) as first:
        port = first.getsockname()[1]
        with pytest.raises(WifilocError, match="in use"):
            address.listen("127.0.0.1", port)
        monkeypatch.setattr(address, "USUAL_PORT", port)
        with address.listen("127.0.0.1", None) as second:
            assert second.getsockname()[1] != port
