"""Positions for other software. `base.py` says what an output provides."""
