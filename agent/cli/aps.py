from __future__ import annotations

from itertools import islice

import click

from wifiloc.agent.cli.asking import confirm, yes_option
from wifiloc.agent.cli.options import current_settings, current_site, json_option
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import say, show_json, show_table
from wifiloc.agent.cli.visiting import retrain
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.text import count
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import canonical_bssid

LISTENING_SCANS = 3  # one passive scan loses a beacon in ten

names_argument = click.argument("names", metavar="AP...", nargs=-1, required=True)


@click.group(invoke_without_command=True)
@json_option
def aps(as_json: bool) -> None:
    """List the APs, and what has become of each.

    An AP is surveyed, learned, moved, vanished or ignored.

    \b
    Example:
      wifiloc aps
      wifiloc aps replace     # after replacing the router
    """
    if click.get_current_context().invoked_subcommand:
        return
    from wifiloc.agent.aps import site_aps

    found = site_aps(current_settings())
    if as_json:
        for ap in found:
            show_json(ap)
    else:
        rows = ((ap.bssid, ap.ssid, ap.freq, ap.state, ap.reason) for ap in found)
        show_table(("BSSID", "SSID", "MHz", "State", "Why"), rows, right=["MHz"])


@aps.command()
@names_argument
def ignore(names: tuple[str, ...]) -> None:
    """Never use or learn these APs, named by BSSID or SSID.

    \b
    Example:
      wifiloc aps ignore "Ann's phone"
    """
    from wifiloc.agent.aps import ignore_named

    say(f"Ignoring {', '.join(ignore_named(current_settings(), names))}.")
    retrain(current_site(), no_train=False)


@aps.command()
@click.argument("pairs", metavar="[OLD=NEW]...", nargs=-1)
@click.option("--ssid", nargs=2, metavar="OLD NEW", help="The new router has another network name.")
@yes_option
@source_options
def replace(pairs: tuple[str, ...], ssid: tuple[str, str] | None, yes: bool, wanted: SourceFlags) -> None:
    """Pass a replaced router's survey on to the new one, which stands where it stood.

    Without pairs of BSSIDs, it listens, and proposes them by SSID and band. Run it near the router.

    \b
    Example:
      wifiloc aps replace
      wifiloc aps replace a4:2b:b0:11:22:33=3c:84:6a:44:55:66
    """
    from wifiloc.agent.aps import require_own_model, site_aps
    from wifiloc.positioning.model.ap_list import successors
    from wifiloc.positioning.site.ap_choices import replace_aps
    from wifiloc.positioning.site.store import Store

    settings, site = current_settings(), current_site()
    known = site_aps(settings, learned_too=False)
    require_own_model(site)
    if pairs:
        chosen = dict(_pair(text, {ap.bssid for ap in known}) for text in pairs)
    else:
        with scans_from(wanted, to_keep=True) as source:
            scans = [one.without_opted_out(settings.allow_nomap) for one in islice(source.scans, LISTENING_SCANS)]
        if not (found := successors(known, scans, ssid)):
            raise WifilocError(
                "no new AP nearby has the SSID and band of a missing one: go near the router, give its new name with "
                "--ssid OLD NEW, or give the BSSIDs as OLD=NEW from `wifiloc aps` and `wifiloc scan`"
            )
        rows = ((new.ssid, old.bssid, old.freq, new.bssid, new.freq) for old, new in found)
        show_table(("SSID", "Old", "MHz", "New", "MHz"), rows, right=["MHz"])
        confirm(f"Replace {count(len(found), 'AP')}?", yes=yes)
        chosen = {old.bssid: new.bssid for old, new in found}
    with Store.open(site) as store:
        replace_aps(store, chosen)
    say(f"Replaced {count(len(chosen), 'AP')}; `wifiloc aps restore` takes that back.")
    retrain(site, no_train=False)


@aps.command()
@names_argument
def restore(names: tuple[str, ...]) -> None:
    """Take back `ignore` or `replace` for these APs.

    \b
    Example:
      wifiloc aps restore "Ann's phone"
    """
    from wifiloc.agent.aps import bssids_named, site_aps
    from wifiloc.positioning.site.ap_choices import restore_aps
    from wifiloc.positioning.site.store import Store

    site, bssids = current_site(), bssids_named(site_aps(current_settings(), learned_too=False), names)
    with Store.open(site) as store:
        if not restore_aps(store, bssids):
            raise WifilocError("none of these APs was ignored or replaced with `wifiloc aps`")
    retrain(site, no_train=False)


@aps.command()
def forget() -> None:
    """Forget all that the daemon has learned. The survey stays.

    \b
    Example:
      wifiloc aps forget
    """
    from wifiloc.positioning.site.learned import forget_all_learned

    if not (site := current_site()).folder.is_dir():
        raise WifilocError(f"there is no site at {site.folder}")
    forget_all_learned(site)
    say("Forgot all that was learned. Set `learn = false` to stop it learning again.")


def _pair(text: str, surveyed: set[str]) -> tuple[str, str]:
    old, _, new = map(canonical_bssid, text.partition("="))
    if not (old and new) or old == new:
        raise click.UsageError(f"{text!r} is not two different BSSIDs as OLD=NEW")
    if old not in surveyed:
        raise WifilocError(f"{old} is not a surveyed AP: `wifiloc aps` lists them")
    return old, new
