"""Settings: flags, then WIFILOC_* variables, then one TOML file."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from wifiloc.agent import paths
from wifiloc.agent.outputs.settings import OUTPUT_SETTINGS, MqttSettings, NmeaSettings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.limits import MAX_PAUSE_S
from wifiloc.positioning.scan import Name, canonical_bssid

Pause = Annotated[float, Meta(ge=0, le=MAX_PAUSE_S)]


class Settings(Struct, kw_only=True, forbid_unknown_fields=True):
    site: Path = field(default_factory=paths.default_site)
    socket: Path = field(default_factory=paths.default_socket)
    scanner: str | None = None
    interface: str | None = None
    active: bool = False
    interval: Pause = 2.0  # seconds between scans on the move
    max_interval: Pause = 10.0  # and at rest: with three quick scans after it, a move shows within 20 s
    device: Name = field(default_factory=lambda: os.uname().nodename)
    learn: bool = True  # map new and moved APs from everyday scans
    allow_nomap: list[str] = []  # SSIDs and BSSIDs whose owner allows them
    mqtt: MqttSettings | None = None
    nmea: NmeaSettings | None = None

    def __post_init__(self) -> None:
        if not self.device.strip():
            raise ValueError("`device` must not be empty")
        self.allow_nomap = [canonical_bssid(name) for name in self.allow_nomap]

    @property
    def longest_pause(self) -> float:
        return max(self.interval, self.max_interval)


def config_path() -> Path | None:
    """The file that settings come from, if there is one."""
    if named := os.environ.get("WIFILOC_CONFIG"):
        return Path(named)
    return next((path for path in (paths.user_config(), paths.SYSTEM_CONFIG) if os.access(path, os.F_OK)), None)


def load_settings(**flags: object) -> Settings:
    """Flags that are None were not given."""
    path = config_path()
    values = _read(path) if path else {}
    variables = _from_environment(os.environ)
    for key, value in variables.items():
        values[key] = values.get(key, {}) | value if key in OUTPUT_SETTINGS else value
    named = ", ".join(sorted(name for name in os.environ if name.startswith("WIFILOC_") and name != "WIFILOC_CONFIG"))
    settings = _checked(values, named, Path.cwd() if variables else Path())
    settings = msgspec.structs.replace(settings, **{key: value for key, value in flags.items() if value is not None})
    if os.path.isfile(settings.site):  # noqa: PTH113 - Path.is_file raises for a folder that is closed to this user
        raise WifilocError(f"{settings.site} is a file, but a site is a folder")
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        values: dict[str, Any] = msgspec.toml.decode(text) if text else {}
    except OSError as error:
        raise WifilocError(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        hint = "; text needs quotes" if str(error).startswith("Invalid value") else ""
        raise WifilocError(f"{path}: {error}{hint}") from None
    settings = _checked(values, str(path), path.absolute().parent)
    resolved = msgspec.to_builtins(settings, enc_hook=str)
    return {key: resolved[key] for key in values}


def _from_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    def given(kind: type[Struct], prefix: str) -> dict[str, Any]:
        return {key: text for key in kind.__struct_fields__ if (text := environment.get(f"{prefix}_{key}".upper()))}

    values = {key: text for key, text in given(Settings, "WIFILOC").items() if key not in OUTPUT_SETTINGS}
    if "allow_nomap" in values:
        values["allow_nomap"] = values["allow_nomap"].split(",")
    tables = {name: given(kind, f"WIFILOC_{name}") for name, kind in OUTPUT_SETTINGS.items()}
    return values | {name: table for name, table in tables.items() if table}


def _checked(values: dict[str, Any], origin: str, folder: Path) -> Settings:
    def as_path(kind: type, text: object) -> Path:
        if not isinstance(text, str) or "\0" in text:
            raise TypeError("Expected a path")
        return folder / os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111 - Path.expanduser raises for an unknown user

    try:
        return msgspec.convert(values, Settings, strict=False, dec_hook=as_path)
    except msgspec.ValidationError as error:
        raise WifilocError(f"{origin}: {_in_plain_words(str(error))}") from None


def _in_plain_words(error: str) -> str:
    from difflib import get_close_matches

    problem, _, key = error.removesuffix("`").partition(" - at `$.")
    if unknown := re.match(r"Object contains unknown field `([^`]*)", problem):
        close = get_close_matches(unknown[1], OUTPUT_SETTINGS.get(key, Settings).__struct_fields__, n=1)
        hint = f"did you mean `{close[0]}`?" if close else "`wifiloc config` lists those in force"
        return f"there is no setting `{unknown[1]}`{f' under [{key}]' if key else ''}: {hint}"
    if key in OUTPUT_SETTINGS and problem.startswith("Expected `object"):
        return f"`{key}` is a table: write [{key}] on a line of its own, and its settings below"
    return f"{key}: {problem}" if key else error
