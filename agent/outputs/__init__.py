"""Positions for other software.

An output is a table in `settings.OUTPUT_SETTINGS`, and a module of the same name with
`run(settings: Settings, feed: Feed) -> None`. That runs in a thread of its own until `feed.closed`, so it may block.
If it raises, `status` shows why, and it is run again after a pause.
"""
