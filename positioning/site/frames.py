"""Anchors and floor plans as stored JSON, for what treats them alike: merging, renaming a place and erasing it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wifiloc.positioning.site import schema
from wifiloc.positioning.site.corrections import NO_PAST, Fact, Past, digest
from wifiloc.positioning.site.store import Store, from_json

Frame = dict[str, Any]  # a `FloorPlan`, or an `Anchor` with its place


def subject_of(frame: Frame) -> str:
    return digest(frame["place"], frame["floor"]) if "picture" in frame else digest(frame["place"])


def frame_facts(store: Store, table: str = "settings") -> dict[str, Fact]:
    """By `subject_of`. A removed one has no value. Rows of another `table` take the place of the settings'."""
    keys, texts = (schema.ANCHORS_SETTING, schema.PLANS_SETTING), dict[str, str]()
    for source in "settings", table:
        texts |= dict(store.db.execute(f"SELECT key, value FROM {source} WHERE key IN (?, ?)", keys))
    anchors = from_json(texts.get(schema.ANCHORS_SETTING) or "{}", dict[str, Frame])
    found = [anchor | {"place": place} for place, anchor in anchors.items()]
    found += from_json(texts.get(schema.PLANS_SETTING) or "[]", list[Frame])
    values, pasts = {subject_of(frame): frame for frame in found}, _pasts(store)
    return {subject: Fact(values.get(subject), *pasts.get(subject, NO_PAST)) for subject in [*values, *pasts]}


def frames(store: Store) -> list[Frame]:
    return [fact.value for fact in frame_facts(store).values() if fact.value]


def save_frames(store: Store, kept: Iterable[Frame]) -> None:
    """They replace all that the site has. Of two for one place or floor, the first is kept."""
    unique: dict[str, Frame] = {}
    for frame in kept:
        unique.setdefault(subject_of(frame), frame)
    plans = [frame for frame in unique.values() if "picture" in frame]
    anchors = {
        frame["place"]: {key: value for key, value in frame.items() if key != "place"}
        for frame in unique.values()
        if "picture" not in frame
    }
    if anchors != (store.get(schema.ANCHORS_SETTING, dict[str, Frame]) or {}):
        store.put(schema.ANCHORS_SETTING, anchors)
        store.outdate_model()
    if plans != _plans(store):
        save_plans(store, plans)


def save_plans(store: Store, plans: list[Frame]) -> None:
    """They replace all that the site has, and pictures that no plan uses any more are deleted."""
    for picture in {plan["picture"] for plan in _plans(store)} - {plan["picture"] for plan in plans}:
        store.db.execute("DELETE FROM settings WHERE key = ?", (schema.PICTURE_SETTING + picture,))
    store.put(schema.PLANS_SETTING, plans)


def save_pasts(store: Store, facts: dict[str, Fact]) -> None:
    if (pasts := {subject: fact.past for subject, fact in facts.items() if fact.corrections}) != _pasts(store):
        store.put(schema.CORRECTIONS_SETTING, pasts)


def merge_frames(store: Store, theirs: Store) -> int:
    """Returns how many came, changed or went."""
    ours = frame_facts(store)
    merged = ours | {key: ours.get(key, Fact()).merged_with(fact) for key, fact in frame_facts(theirs).items()}
    changed = {key: fact.value for key, fact in merged.items() if fact.value != ours.get(key, Fact()).value}
    for subject, frame in list(changed.items()):
        if frame and "picture" in frame:
            key = schema.PICTURE_SETTING + frame["picture"]
            if subject not in ours and store.get(key, str) == "":  # how format 1 marked a removed plan
                del merged[subject], changed[subject]
            elif image := theirs.get(key, str):
                store.put(key, image)
    save_frames(store, (fact.value for fact in merged.values() if fact.value))
    save_pasts(store, merged)
    return len(changed)


def _pasts(store: Store) -> dict[str, Past]:
    return store.get(schema.CORRECTIONS_SETTING, dict[str, Past]) or {}


def _plans(store: Store) -> list[Frame]:
    return store.get(schema.PLANS_SETTING, list[Frame]) or []
