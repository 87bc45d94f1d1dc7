"""The Output seam, and how the daemon runs outputs."""

from __future__ import annotations

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.settings import Settings


class Outputs:
    """The outputs that the settings switch on."""

    def __init__(self, settings: Settings, board: Board) -> None:
        self.states: dict[str, str] = {}  # a line for each, for `status`

    async def run(self) -> None:
        """Until cancelled; it never raises."""
