"""`cells erase`."""

from __future__ import annotations

import click

from wifiloc.agent.cli.asking import confirm, yes_option
from wifiloc.agent.cli.options import LABEL, complete_cell, current_site
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.cli.visiting import no_train_option, retrain
from wifiloc.agent.text import count, first_few


@click.command()
@click.argument("names", type=LABEL, nargs=-1, metavar="[CELL]...", shell_complete=complete_cell)
@click.option("--place", type=LABEL, help="The cells' building. Alone, it erases that whole place.")
@click.option("--removed", is_flag=True, help="Every scan and cell that was removed.")
@yes_option
@no_train_option
def erase(names: tuple[str, ...], place: str | None, removed: bool, yes: bool, no_train: bool) -> None:
    """Destroy cells, a place or the removed scans for good.

    They go from the survey's file, the model and what the daemon has learned, and no import brings them back.
    Neither this nor any earlier change can be undone afterwards.

    \b
    Example:
      wifiloc cells erase bedroom
      wifiloc cells erase --place office
      wifiloc cells erase --removed
    """
    from wifiloc.positioning.model.erasing import erase_from_site
    from wifiloc.positioning.site.erase import erasable_cells, plan_erasure
    from wifiloc.positioning.site.names import find_cell, find_place
    from wifiloc.positioning.site.store import Store

    if removed == bool(names or place):
        raise click.UsageError("name cells, or give either --place or --removed")
    site = current_site()
    with Store.open(site) as store:
        known = erasable_cells(store)
        cells = list(dict.fromkeys(find_cell(known, name, place) for name in names))
        whole = find_place(known, place) if place and not names else None
        erasure = plan_erasure(store, cells, whole, removed=removed)
        if not (erasure.scans or erasure.cells):
            say("Nothing is removed, so there is nothing to erase.")
            return
        what = f"the place {whole}" if whole else first_few([f"cell {cell.label}" for cell in cells])
        what = count(erasure.scans, "removed scan") if removed else f"{what}, with {count(erasure.scans, 'scan')}"
        confirm(f"Erase {what}? Neither this nor any earlier change can then be undone.", yes=yes)
        model_went = erase_from_site(site, store, erasure)
    say(f"Erased {what}." + (" The model held some of it, and is deleted." if model_went else ""))
    if model_went:
        retrain(site, no_train=no_train)
