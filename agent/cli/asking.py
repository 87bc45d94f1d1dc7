"""Questions on stderr, answered by a line of standard input."""

from __future__ import annotations

import os
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager

import click

from wifiloc.agent.cli.terminal import say
from wifiloc.agent.text import plain
from wifiloc.positioning.errors import WifilocError

STDIN = 0
LONGEST_ANSWER_BYTES = 1024

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def ask(question: str, *, keep_case: bool = False) -> str | None:
    """The answer, or None at the end of input."""
    forget_typed_ahead()
    print(plain(question), end=" ", file=sys.stderr, flush=True)
    answer = None
    try:
        answer = read_line()
    finally:
        if answer is None or not os.isatty(STDIN):
            say()
    return answer if keep_case or answer is None else answer.lower()


def confirm(question: str, *, yes: bool) -> None:
    """Returns only if the user agrees."""
    answer = "y" if yes else ask(f"{question} [y/N]")
    if answer not in ("y", "yes"):
        raise WifilocError("nothing was changed" + (": add --yes to go ahead unasked" if answer is None else ""))


def forget_typed_ahead() -> None:
    """An Enter pressed twice must not start the next cell before the user has walked there."""
    if os.isatty(STDIN):
        termios.tcflush(STDIN, termios.TCIFLUSH)


@contextmanager
def unechoed() -> Iterator[None]:
    """An echoed Enter would tear a progress bar."""
    if not os.isatty(STDIN):
        yield
        return
    modes = termios.tcgetattr(STDIN)
    termios.tcsetattr(STDIN, termios.TCSANOW, [*modes[:3], modes[3] & ~termios.ECHO, *modes[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSANOW, modes)


def read_line() -> str | None:
    # Unbuffered: a thread left waiting inside sys.stdin would hold its lock as Python exits.
    line = b""
    while not line.endswith(b"\n") and len(line) < LONGEST_ANSWER_BYTES and (byte := os.read(STDIN, 1)):
        line += byte
    return line.decode(errors="replace").strip() if line else None
