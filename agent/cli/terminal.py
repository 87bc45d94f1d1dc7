"""Output: results on stdout, messages and progress on stderr, and strangers' text made harmless on both."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from wifiloc.agent.text import describe, plain
from wifiloc.positioning.position import Position


def show(line: str = "") -> None:
    """One line of a result."""
    print(plain(line))


def show_json(value: object) -> None:
    text = msgspec.json.encode(value)
    if sys.stdout.isatty() and not text.isascii():
        import json

        text = json.dumps(json.loads(text)).encode()  # JSON leaves C1 controls and direction marks raw
    sys.stdout.buffer.write(text + b"\n")


def show_position(position: Position, *, as_json: bool) -> None:
    """A sentence for a person, and just the room or cell for a script."""
    if as_json:
        show_json(position)
    else:
        show(describe(position) if sys.stdout.isatty() else position.where or position.state)


def say(line: str = "") -> None:
    """One line of a message."""
    print(plain(line), file=sys.stderr, flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[str] = ()) -> None:
    """Aligned columns, with those named in `right` to the right. None is an empty field."""
    from rich.cells import cell_len

    lines = [list(header), *(["" if value is None else plain(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        fields = [
            gap + text if name in right else text + gap for name, text, gap in zip(header, line, gaps, strict=True)
        ]
        show("  ".join(fields).rstrip())


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """A bar, on a terminal only. Call the result to step it; `completed`, `total` and `description` set those."""
    if not sys.stderr.isatty():
        yield lambda **changes: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[done]}")
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(plain(label), total=total, done="")

        def step(completed: int | None = None, total: int | None = None, description: str | None = None) -> None:
            advance = 1 if completed is None and total is None and description is None else None
            bar.update(task, advance=advance, completed=completed, total=total)
            state = bar.tasks[0]
            done = f"{state.completed:,.0f}" + (f"/{state.total:,.0f}" if state.total else "")
            bar.update(task, done=done, description=plain(description) if description else None)

        yield step
