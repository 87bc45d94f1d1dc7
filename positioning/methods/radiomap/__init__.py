"""The default method: a smoothed map of each AP's level and chance of being heard."""

from wifiloc.positioning.methods.radiomap.method import RadioMap

__all__ = ["RadioMap"]
