"""What the user has said about APs: which to ignore, and which replaced which. The scans stay as they are."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from wifiloc.positioning.site.schema import IGNORED_SETTING, REPLACED_SETTING
from wifiloc.positioning.site.store import Store

CHOSEN = "you chose so; `wifiloc aps restore` takes that back"


class ApChoices(NamedTuple):
    ignored: list[str]
    replaced: dict[str, str]  # the new BSSID for each old one


def ap_choices(store: Store) -> ApChoices:
    return ApChoices(store.get(IGNORED_SETTING, list[str]) or [], store.get(REPLACED_SETTING, dict[str, str]) or {})


def ignore_aps(store: Store, bssids: Collection[str]) -> None:
    with store.writing():
        store.put(IGNORED_SETTING, sorted({*ap_choices(store).ignored, *bssids}))


def replace_aps(store: Store, pairs: Mapping[str, str]) -> None:
    """A router's predecessors pass on to its successor too."""
    with store.writing():
        replaced = {old: pairs.get(new, new) for old, new in ap_choices(store).replaced.items()} | dict(pairs)
        store.put(REPLACED_SETTING, {old: new for old, new in replaced.items() if old != new})


def restore_aps(store: Store, bssids: Collection[str]) -> bool:
    """Take back every choice that names one of these APs. False if there is none."""
    with store.writing():
        ignored, replaced = ap_choices(store)
        if {*ignored, *replaced, *replaced.values()}.isdisjoint(bssids):
            return False
        store.put(IGNORED_SETTING, [bssid for bssid in ignored if bssid not in bssids])
        store.put(REPLACED_SETTING, {old: new for old, new in replaced.items() if {old, new}.isdisjoint(bssids)})
    return True
