"""Mapping new and moved APs from everyday scans. docs/learning.md describes it.

Each scan that the trusted APs place is counted at its spot (`tally`). An AP's counts are regressed on the surveyed
APs that they resemble (`regression`), and the result is appended to the place's table (`table`), where the score
treats it like any other AP. `learner` decides what is counted and what is mapped.
"""
