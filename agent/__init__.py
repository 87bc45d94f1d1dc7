"""The daemon, its clients and the command line."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wifiloc.agent.client.aio import AsyncClient
    from wifiloc.agent.client.blocking import Client, NoAnswer, NoDaemon

__all__ = ["AsyncClient", "Client", "NoAnswer", "NoDaemon"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # Every command imports this package, and most have no use for a socket, let alone asyncio.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.client.{'aio' if name == 'AsyncClient' else 'blocking'}"), name)
