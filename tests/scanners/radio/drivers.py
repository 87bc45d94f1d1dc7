"""How each family of drivers scans, from the sources of Linux 6.12. What firmware decides is a guess, and marked so."""

import errno
from typing import NamedTuple

BAND_2G = tuple(range(2412, 2473, 5))
DUAL_BAND = (*BAND_2G, *range(5180, 5321, 20), *range(5500, 5721, 20), *range(5745, 5826, 20))
TRI_BAND = (*DUAL_BAND, *range(5955, 7116, 20))


class Driver(NamedTuple):
    name: str
    channels: tuple[int, ...]
    passive_ms: int  # on each channel, unless the request says
    passive_6_ghz_ms: int = 110
    active_ms: int = 40
    home_ms: int = 45  # between two channels while connected; mostly the firmware's choice
    hears_at_home: bool = False  # and lists what it hears then
    dwell: str | None = None  # what it makes of a request's duration: "obeys", "obeys if mandatory" or "ignores"
    stamps: str = "boot time"  # or "age", or "boot time at the end"
    time_limit_s: float = 1e9
    most_aps: int = 10**6  # in one request
    off_channel_level_wins: bool = False
    lists_all_bssids: bool = False  # of a beacon that announces several
    refuses_probes_on_6_ghz: bool = False  # if no channel of the request is a preferred one
    hiccup: int | None = None  # its answer to a request now and then; 0 is to pretend that it has scanned
    busy_joining: int | None = None  # its answer during a join, if it refuses then
    keeps_aps_s: float = 0  # it reports them as new for this long, and a new level counts for a fifth
    scans_as_hotspot: bool = False
    mac80211: bool = True
    monitor: bool = True


HWSIM = Driver("mac80211_hwsim", (2412, 2437, 2462, 5180), 111, home_ms=200, hears_at_home=True, scans_as_hotspot=True)
DRIVERS = {
    # cfg80211.c: BRCMF_SCAN_PASSIVE_TIME, brcmf_inform_single_bss, brcmf_compare_update_same_bss. fwil.c: EBADE.
    "brcmfmac": Driver(
        "brcmfmac",
        DUAL_BAND,
        120,
        stamps="boot time at the end",
        time_limit_s=10,
        most_aps=130,
        off_channel_level_wins=True,
        hiccup=errno.EBADE,
        busy_joining=errno.EAGAIN,
        scans_as_hotspot=True,
        mac80211=False,
        monitor=False,
    ),
    # mvm/scan.c: IWL_SCAN_DWELL_PASSIVE, iwl_mvm_umac_scan_cfg_channels_v7_6g.
    "iwlwifi": Driver("iwlwifi", TRI_BAND, 110, active_ms=10, lists_all_bssids=True, refuses_probes_on_6_ghz=True),
    # fw.c: rtw_add_chan_list.
    "rtw88": Driver("rtw_8822ce", DUAL_BAND, 45, active_ms=45, dwell="obeys if mandatory", stamps="age"),
    # fw.c: rtw89_hw_scan_add_chan_list_ax.
    "rtw89": Driver("rtw89_8852ce", TRI_BAND, 45, 30, 45, dwell="obeys", stamps="age", lists_all_bssids=True),
    # wmi.c: ath11k_wmi_start_scan_init. mac.c: ath11k_mac_op_hw_scan.
    "ath11k": Driver(
        "ath11k_pci",
        TRI_BAND,
        150,
        30,
        50,
        dwell="obeys",
        stamps="age",
        time_limit_s=20,
        lists_all_bssids=True,
        scans_as_hotspot=True,
    ),
    # mt76_connac_mcu_hw_scan leaves the dwell to the firmware. The guess is what it asks of the mt7921's siblings.
    "mt7921": Driver("mt7921e", TRI_BAND, 120, 120, 60, dwell="ignores"),
    # As in staging/rtl8723bs: SURVEY_TO, SCANQUEUE_LIFETIME, update_network, cfg80211_rtw_scan.
    "realtek-vendor": Driver(
        "rtl88x2bu",
        DUAL_BAND,
        100,
        active_ms=100,
        stamps="age",
        hiccup=0,
        busy_joining=errno.EBUSY,
        keeps_aps_s=20,
        mac80211=False,
    ),
}
