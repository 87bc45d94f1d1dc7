from __future__ import annotations

import click

from wifiloc.agent.cli.terminal import say


@click.group()
def service() -> None:
    """Set up the daemon as a systemd service, or remove it.

    \b
    Example:
      sudo wifiloc service install
    """


@service.command()
@click.pass_context
def install(context: click.Context) -> None:
    """Start the daemon now and at boot, and let you use it without sudo.

    It adopts your survey, or the one named with --site. Run it again after changing /etc/wifiloc.toml.

    \b
    Example:
      sudo wifiloc service install
      sudo wifiloc --site ~/office service install
    """
    from wifiloc.agent.service import setup

    setup.install(context.find_root().params["site"], say)


@service.command()
def uninstall() -> None:
    """Stop and remove the service. The survey stays.

    \b
    Example:
      sudo wifiloc service uninstall
    """
    from wifiloc.agent.service import setup

    setup.uninstall(say)
