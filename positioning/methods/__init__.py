"""The registry of positioning methods. `base.py` says what a method provides."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from wifiloc.positioning.methods.base import Method

DEFAULT = "radiomap"
ENTRY_POINT_GROUP = "wifiloc.methods"

# Imported on use, so that listing them costs nothing.
METHODS = {
    "radiomap": "radiomap:RadioMap",
    "svr": "svr:Svr",
    "ssap": "ssap:Ssap",
    "knn": "nearest:Knn",
    "diff-nn": "nearest:DiffNn",
    "hlf-nn": "nearest:HlfNn",
    "probabilistic": "probabilistic:Probabilistic",
    "ann": "ann:Ann",
}


def method_names() -> list[str]:
    """Ours, and those of other installed packages."""
    return list(METHODS | _plugins())


def method_class(name: str) -> type[Method[Any]]:
    found: Any
    if name in METHODS:
        module, attribute = METHODS[name].split(":")
        found = getattr(import_module(f"{__name__}.{module}"), attribute)
    elif plugin := _plugins().get(name):
        try:
            found = plugin.load()
        except (ImportError, AttributeError) as error:
            raise WifilocError(f"the method {name!r} cannot be loaded from {plugin.value}: {error}") from error
    else:
        raise WifilocError(f"there is no method {name!r}; choose from {', '.join(method_names())}")
    method: type[Method[Any]] = found
    return method


def _plugins() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points  # slow to import

    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
