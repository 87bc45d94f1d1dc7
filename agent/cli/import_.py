from __future__ import annotations

import shlex
from pathlib import Path

import click

from wifiloc.agent.cli.asking import confirm, yes_option
from wifiloc.agent.cli.options import LABEL, current_settings, flag_given
from wifiloc.agent.cli.sources import quality_scale_option
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.cli.visiting import retrain, same_place_option
from wifiloc.positioning.site.folder import Site


def _columns(ctx: click.Context, param: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    for text in typed:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} is not NAME=HEADER, such as cell=Position")
    return dict(text.split("=", 1) for text in typed)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True), metavar="FILE...")
@click.option("--cell", type=LABEL, help="Put every scan in this cell.")
@click.option("--place", type=LABEL, help="Put every scan in this place.")
@click.option(
    "--poses",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Place scans by their time on this track: CSV with time, x, y and perhaps floor, ROS's CSV, or TUM.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=HEADER",
    callback=_columns,
    help="Say which column of a table is cell, room, x, y, bssid, rssi and so on; NAME= ignores one. Repeatable.",
)
@same_place_option
@quality_scale_option
@yes_option
def import_(
    files: tuple[Path, ...],
    cell: str | None,
    place: str | None,
    poses: Path | None,
    columns: dict[str, str],
    same_place: bool,
    quality_scale: str | None,
    yes: bool,
) -> None:
    """Add surveys from files or from another site, or install a model.

    FILE is a trace, a CSV table or a pcap capture; what `iw`, `iwlist`, `wpa_cli`, Termux, WiGLE, airodump-ng, FIND or
    FIND3 write; a Mannheim trace; a whereami folder; another site's folder; or - for stdin. It may be compressed. All
    files are added or, after an error, none. Scans that the site has already are passed over, and `cells undo`
    takes an import back.

    FILE can also be another device's model.npz. It is checked, and then replaces the site's model.

    \b
    Example:
      wifiloc import office.jsonl --place office
      ssh pi wifiloc export | wifiloc import -
      ssh pi wifiloc import - < model.npz
    """
    from wifiloc.agent.import_model import holds_model, import_model
    from wifiloc.agent.import_text import describe_conflict, describe_outcome
    from wifiloc.agent.importing import Import, WouldRemove
    from wifiloc.scanners.formats import ReadOptions, ScanFile

    if cell and poses:
        raise click.UsageError("--cell cannot be combined with --poses")
    settings = current_settings()
    options = ReadOptions(quality_scale, columns)
    sources = [ScanFile(path, options, ids=True) for path in files]
    if len(sources) == 1 and holds_model(sources[0]):
        if cell or place or poses or columns:
            raise click.UsageError("--cell, --place, --poses and --column apply to scans, not to a model")
        for line in import_model(Site(settings.site), sources[0]):
            say(line)
        return
    job = Import(Site(settings.site), cell, place, poses, settings.allow_nomap, same_place=same_place, may_remove=yes)
    try:
        with progress("Importing") as job.step:
            outcomes = job.run(sources)
    except WouldRemove as question:  # asked with the survey unlocked, so that a surveyor never waits for the answer
        confirm(str(question), yes=False)
        job.may_remove = True
        with progress("Importing") as job.step:
            outcomes = job.run([ScanFile(path, options, ids=True) for path in files])
    command = f"wifiloc --site {shlex.quote(str(settings.site))}" if flag_given("site") else "wifiloc"
    tallies = [outcome.tally for outcome in outcomes]
    for outcome in outcomes:
        for line in describe_outcome(outcome):
            say(line)
        for ours, theirs in outcome.tally.conflicts.items():
            for line in describe_conflict(ours, theirs, command):
                say(line)
    if any(tally.removed for tally in tallies) and retrain(job.site, no_train=True):
        return
    if any(tally.matters_to_training for tally in tallies):
        say(f"Next, run `{command} train`.")
