"""The `wifiloc` command. Each subcommand is a module, loaded when it is used, that imports heavy things late."""

from __future__ import annotations

import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import click

from wifiloc.agent import __version__, paths
from wifiloc.positioning.errors import WifilocError

# In the order of --help.
SECTIONS = {
    "Everyday": ("demo", "survey", "locate", "watch", "wait", "status", "web"),
    "The site": ("cells", "aps", "import", "export", "train", "anchor", "report"),
    "The service": ("daemon", "service", "doctor", "config", "scan", "record"),
    "Accuracy": ("check", "evaluate"),
}
EXTRAS = {
    "aiohttp": "web",
    "PIL": "web",
    "pypdfium2": "web",
    "segno": "web",
    "matplotlib": "plot",
    "paho": "mqtt",
    "systemd": "systemd",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, names in SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(section):
                formatter.write_dl([(f"{name:9}", one.get_short_help_str(66)) for name, one in commands if one])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--site", type=click.Path(path_type=Path), metavar="DIR", help="The folder of the survey and the model.")
@click.option("--socket", type=click.Path(path_type=Path), metavar="PATH", help="The daemon's socket.")
@click.version_option(__version__, message="wifiloc %(version)s")
def wifiloc(site: Path | None, socket: Path | None) -> None:
    """Tell where this device is indoors, from the Wi-Fi it hears.

    \b
    Example:
      wifiloc survey --cell kitchen     # then again in each other room
      wifiloc locate

    \b
    Shell completion (also zsh_source, fish_source):
      eval "$(_WIFILOC_COMPLETE=bash_source wifiloc)"
    """
    # So that commands work in the shell that installed the service. The doctor must see the login as it is.
    closed = paths.service_installed() and not os.access(paths.SERVICE_SITE, os.X_OK)
    if closed and os.isatty(0) and click.get_current_context().invoked_subcommand != "doctor":
        from wifiloc.agent.service.system import rerun_with_group

        rerun_with_group()


def main() -> None:
    # A second BLAS thread gains nothing on matrices this small, and costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an SSID may not fit the locale
    try:
        try:
            code = wifiloc.main(prog_name="wifiloc", standalone_mode=False)
        finally:
            sys.stdout.flush()
    except click.ClickException as error:
        if isinstance(error, click.NoSuchOption) and error.option_name in ("--site", "--socket"):
            click.UsageError(f"{error.option_name} goes before the command's name.", error.ctx).show()
        else:
            error.show()
        code = error.exit_code
    except click.Abort:
        code = 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        code = 1
    except (WifilocError, OSError, ModuleNotFoundError) as error:
        from wifiloc.agent.cli.terminal import say

        say(f"wifiloc: {_cause(error)}")
        code = 1
    sys.exit(code)


def _cause(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        if (extra := EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise error
        return f"this needs the `{extra}` extra: in wifiloc's source folder, run pip install '.[{extra}]'"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
