"""Heavy work runs in a process of its own: the page stays quick, and the memory is given back."""

from __future__ import annotations

import asyncio
import sys
from asyncio.subprocess import PIPE

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site


async def run_command(site: Site, command: str) -> bytes:
    return await run_main("wifiloc.agent.cli", "--site", str(site.folder), command, what=f"`wifiloc {command}`")


async def run_main(module: str, *words: str, what: str, stdin: bytes = b"") -> bytes:
    """Runs the module's `main`, and returns its output. If it fails, its last message is the error."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", f"import os; os.nice(10); from {module} import main; main()", *words),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,  # out of reach of Ctrl-C and a hang-up, after which training is to finish
    )
    try:
        output, messages = await process.communicate(stdin)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        lines = messages.decode(errors="replace").splitlines() or [f"{what} was killed, perhaps for lack of memory"]
        raise WifilocError(lines[-1].removeprefix("wifiloc: "))
    return output
