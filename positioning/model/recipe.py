"""A method, a cleaning rule and their parameters, as a user chooses them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
import msgspec.inspect
from msgspec import Struct

from wifiloc.positioning import methods
from wifiloc.positioning.cleaning import rule_class
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.schema import RECIPE_SETTING

if TYPE_CHECKING:
    from wifiloc.positioning.methods.base import Params
from wifiloc.positioning.site.store import Store

AUTOMATIC = "default"  # as a parameter's value: forget what the user set


class Recipe(Struct):
    """The method that a site uses, and the parameters that its user set, for it or for its cleaning rule."""

    method: str = methods.DEFAULT
    params: dict[str, Any] = {}
    cleaning: str | None = None  # None leaves it to the method

    @property
    def rule(self) -> str:
        return self.cleaning or methods.method_class(self.method).cleaning

    def parameter_types(self) -> tuple[type[Params], type[Params]]:
        return methods.method_class(self.method).params_type, rule_class(self.rule).params_type

    def parameter_names(self) -> list[str]:
        return [name for kind in self.parameter_types() for name in kind.__struct_fields__]

    def parameters(self) -> tuple[Params, Params]:
        """The method's and the rule's, checked."""
        names = self.parameter_names()
        for name in self.params:
            if name not in names:
                offer = f"its parameters are {', '.join(names)}" if names else "it has none"
                raise WifilocError(f"{self.title} has no parameter {name!r}: {offer}")
        own, rule = self.parameter_types()
        for_rule = {name: value for name, value in self.params.items() if name not in own.__struct_fields__}
        for_method = {name: value for name, value in self.params.items() if name not in for_rule}
        return _checked(own, for_method), _checked(rule, for_rule)

    @property
    def title(self) -> str:
        usual = self.rule == methods.method_class(self.method).cleaning
        return self.method if usual else f"{self.method} with {self.rule.replace('none', 'no')} cleaning"

    def changed(self, method: str | None, cleaning: str | None, params: Mapping[str, Any]) -> Recipe:
        """Naming a method starts afresh. Otherwise what is not named stays, if it still applies."""
        recipe = Recipe(method or self.method, {}, cleaning or (None if method else self.cleaning))
        names = recipe.parameter_names()
        kept = {} if method else {name: value for name, value in self.params.items() if name in names}
        recipe.params = {
            key: value for key, value in {**kept, **params}.items() if value != AUTOMATIC or key not in names
        }
        recipe.parameters()
        return recipe


def recipe_of(store: Store) -> Recipe:
    return store.get(RECIPE_SETTING, Recipe) or Recipe()


def _checked(kind: type[Params], values: Mapping[str, Any]) -> Params:
    for field in msgspec.structs.fields(kind):
        try:
            if field.name in values:
                msgspec.convert(values[field.name], field.type, strict=False)
        except msgspec.ValidationError as error:
            choices = getattr(msgspec.inspect.type_info(field.type), "values", None)
            cause = f"choose from {', '.join(map(str, choices))}" if choices else str(error).replace("`", "").lower()
            raise WifilocError(f"{field.name}={values[field.name]} is not valid: {cause}") from None
    return msgspec.convert(values, kind, strict=False)
