"""How a device logs in to its MQTT broker, and where that is safe."""

from __future__ import annotations

import ipaddress
import os
import ssl
from pathlib import Path

from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.positioning.errors import WifilocError

CREDENTIAL = "mqtt-password"
PLAIN_PORT, TLS_PORT = 1883, 8883
MAX_PASSWORD_BYTES = 65535  # MQTT's limit


def uses_tls(settings: MqttSettings) -> bool:
    """By default yes: a laptop tries the broker's address on every network that it joins."""
    if settings.tls is not None:
        return settings.tls
    if settings.ca_file or settings.cert_file or settings.port == TLS_PORT:
        return True
    return not (_is_loopback(settings.host) or settings.port == PLAIN_PORT)


def needs_surveyed_place(settings: MqttSettings) -> bool:
    """Without TLS, whatever has the broker's address on another network would get the password and the position."""
    return not (uses_tls(settings) or _is_loopback(settings.host) or settings.connect_anywhere)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def password_path(settings: MqttSettings) -> Path | None:
    if settings.password_file:
        return settings.password_file
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, CREDENTIAL) if folder and Path(folder, CREDENTIAL).exists() else None


def read_password(settings: MqttSettings) -> str | None:
    """Read for each connection, so that a new one needs no restart."""
    if (path := password_path(settings)) is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_PASSWORD_BYTES + 1)
    except OSError as error:
        raise WifilocError(f"the password file {path}: {error.strerror}") from None
    except UnicodeError:
        raise WifilocError(f"the password file {path} is not UTF-8 text") from None
    password = "\n".join(line for line in text.split("\n") if line.strip())  # spaces may be part of it
    if "\n" in password or len(text.encode()) > MAX_PASSWORD_BYTES:
        raise WifilocError(f"the password file {path} must hold one line: the password")
    if password and not settings.username:
        raise WifilocError(f"there is a password in {path}, but no `username` under [mqtt]")
    return password or None


def tls_context(settings: MqttSettings) -> ssl.SSLContext:
    path = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        # Python 3.13 turns this on, which refuses the authority that mosquitto's own manual has people make.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if path := settings.cert_file:
            context.load_cert_chain(path, password="")  # never a prompt
    except ssl.SSLError:
        wanted = "a certificate and its unencrypted key" if path == settings.cert_file else "a certificate"
        raise WifilocError(f"{path} must hold {wanted} in PEM form") from None
    except OSError as error:
        raise WifilocError(f"{path}: {error.strerror}") from None
    return context
