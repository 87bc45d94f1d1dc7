"""The registry of cleaning rules, which combine with any method. `base.py` says what a rule provides."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from wifiloc.positioning.cleaning.base import Rule

NONE = "none"

RULES = {
    NONE: "base:Untouched",
    "log-normal": "lognormal:LogNormal",
    "averaging": "averaging:Averaging",
    "drop-lowest": "averaging:DropLowest",
    "kdda": "kdda:Kdda",
}


def rule_class(name: str) -> type[Rule[Any]]:
    if name not in RULES:
        raise WifilocError(f"there is no cleaning rule {name!r}; choose from {', '.join(RULES)}")
    module, attribute = RULES[name].split(":")
    rule: type[Rule[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return rule
