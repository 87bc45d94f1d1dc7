"""Taking over the surveys that were made before there was a service."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from wifiloc.agent import paths
from wifiloc.agent.service import system, units
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.model.status import is_behind, is_borrowed, is_foreign
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store


def earlier_sites(named: Path | None) -> list[Path]:
    """The one that the user named, or else those of root and of whoever ran sudo."""
    if named and not Site(named).survey_path.exists():
        raise NoSurvey(f"{named} has no survey to adopt")
    folders = [named] if named else [paths.user_site()]
    if not named and (caller := system.sudo_caller()):
        folders.append(own_site(Path(caller.pw_dir)))
    surveyed = (folder.resolve() for folder in folders if Site(folder).survey_path.exists())
    return [folder for folder in dict.fromkeys(surveyed) if folder != paths.SERVICE_SITE.resolve()]


def own_site(home: Path) -> Path:
    """Another user's site. sudo does not pass on their XDG variables, so this goes by the usual places."""
    config = home / ".config/wifiloc/wifiloc.toml"
    with suppress(OSError, ValueError, KeyError, AttributeError):  # `wifiloc doctor` reports a bad file to its owner
        site: str = msgspec.toml.decode(config.read_text(encoding="utf-8-sig"))["site"]
        return home / site.removeprefix("~/") if site.startswith("~/") else config.parent / site
    return home / ".local/share/wifiloc"


def adopt(folders: list[Path], say: Callable[[str], None]) -> None:
    """Merge them into the service's site, and leave them as they are. Doing it twice adds nothing."""
    for folder in folders:
        if _has_cells(Site(folder)):
            say(f"Adopting the survey in {folder}.")
            _wifiloc("import", str(folder))
    site = Site(paths.SERVICE_SITE)
    if is_behind(site) and not (is_foreign(site) or is_borrowed(site)):
        _wifiloc("train")


def _has_cells(site: Site) -> bool:
    with suppress(NoSurvey), Store.open(site) as store:
        return bool(store.cells())
    return False


def _wifiloc(*arguments: str) -> None:
    """The commands speak for themselves."""
    if subprocess.run([units.command(), "--site", paths.SERVICE_SITE, *arguments], check=False).returncode:
        raise WifilocError(f"the service runs, but `sudo wifiloc {' '.join(arguments)}` failed; nothing was lost")
