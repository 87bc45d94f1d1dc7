"""The registry of positioning methods. `base.py` says what a method provides."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from wifiloc.positioning.methods.base import Method

DEFAULT = "radiomap"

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


def method_class(name: str) -> type[Method[Any]]:
    if name not in METHODS:
        raise WifilocError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    module, attribute = METHODS[name].split(":")
    method: type[Method[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return method
