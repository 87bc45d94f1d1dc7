"""A site's anchors, by place."""

from __future__ import annotations

from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.site.schema import ANCHORS_SETTING
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable


def anchors_of(store: Store) -> dict[str, Anchor]:
    stored = store.get(ANCHORS_SETTING, dict[str, Anchor | None]) or {}  # format 1 keeps a removed one as null
    return {place: anchor for place, anchor in stored.items() if anchor}


def set_anchor(store: Store, place: str, anchor: Anchor | None) -> None:
    """None removes it. The model carries the anchors, so it goes out of date."""
    what = f"the {'setting' if anchor else 'removal'} of the anchor{f' of {place}' if place else ''}"
    with undoable(store, what):
        store.put(ANCHORS_SETTING, {name: one for name, one in (anchors_of(store) | {place: anchor}).items() if one})
        store.outdate_model()
