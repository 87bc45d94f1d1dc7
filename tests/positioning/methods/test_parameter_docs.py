import re
from pathlib import Path

import msgspec

from wifiloc.positioning.cleaning import RULES, rule_class
from wifiloc.positioning.methods import DEFAULT, METHODS, method_class

PAGE = Path(__file__).parents[3] / "docs" / "methods.md"


def test_the_manual_gives_every_parameter_with_its_default():
    rows = re.findall(r"^\| (`.+?`) \| `(\w+)` \| `?([\w.]+)`? \|", PAGE.read_text(), re.MULTILINE)
    documented = {(owner, name): default for owners, name, default in rows for owner in re.findall("`(.+?)`", owners)}
    kinds = {name: method_class(name) for name in METHODS if name != DEFAULT} | {
        name: rule_class(name) for name in RULES
    }
    assert documented == {
        (owner, field.name): "chosen" if field.default is None else str(field.default).removesuffix(".0")
        for owner, kind in kinds.items()
        for field in msgspec.structs.fields(kind.params_type)
    }
