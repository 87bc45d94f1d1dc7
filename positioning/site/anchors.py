"""A site's anchors, by place."""

from __future__ import annotations

from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.site.store import Store

ANCHORS_SETTING = "anchors"  # a removed one stays as null, so that a merge does not bring it back


def anchors_of(store: Store) -> dict[str, Anchor]:
    return {place: anchor for place, anchor in _stored(store).items() if anchor}


def set_anchor(store: Store, place: str, anchor: Anchor | None) -> None:
    """None removes it. The model carries the anchors, so it goes out of date."""
    with store.writing():
        store.put(ANCHORS_SETTING, _stored(store) | {place: anchor})


def copy_missing_anchors(store: Store, theirs: Store, place: str | None = None) -> None:
    """Another site's, into `place` if given, for places that never had one here."""
    for name, anchor in anchors_of(theirs).items():
        if (place or name) not in _stored(store):
            set_anchor(store, place or name, anchor)


def _stored(store: Store) -> dict[str, Anchor | None]:
    return store.get(ANCHORS_SETTING, dict[str, Anchor | None]) or {}
