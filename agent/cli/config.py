from __future__ import annotations

import click
import msgspec

from wifiloc.agent import paths
from wifiloc.agent.cli.options import current_settings, json_option
from wifiloc.agent.cli.terminal import show, show_json


@click.command()
@json_option
def config(as_json: bool) -> None:
    """Show the settings in force, and their file.

    The output is a valid settings file.

    \b
    Example:
      wifiloc config
    """
    from wifiloc.agent.settings import config_path

    values, path = msgspec.to_builtins(current_settings(), enc_hook=str), config_path()
    if as_json:
        show_json({"file": path and str(path), "settings": values})
        return
    usual = paths.SYSTEM_CONFIG if paths.service_installed() else paths.user_config()
    show(f"# File: {path}" if path else f"# No settings file; it would be {usual}")
    _show_toml(values)


def _show_toml(values: dict[str, object]) -> None:
    for key, value in sorted(values.items(), key=lambda item: isinstance(item[1], dict)):
        if isinstance(value, dict):
            show()
            show(f"[{key}]")
            _show_toml(value)
        else:
            show(f"# {key} is not set" if value is None else f"{key} = {msgspec.json.encode(value).decode()}")
