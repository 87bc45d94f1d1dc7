"""What people have at hand: iwlist, wpa_cli, Termux, WiGLE, airodump-ng and FIND; and what is none of these."""

import json
import time
from datetime import datetime

import pytest

from wifiloc.positioning.scan import Reading, Scan

A, B, C = "02:00:00:00:01:00", "02:00:00:00:0a:00", "02:00:00:00:0b:00"


def cell(number, bssid, signal="Quality=51/70  Signal level=-59 dBm", essid="net", mode="Master"):
    lines = "Channel:36", "Frequency:5.18 GHz (Channel 36)", signal, f'ESSID:"{essid}"', f"Mode:{mode}"
    extra = "Extra:tsf=0000000000000001", "Extra: Last beacon: 120ms ago", "IE: Unknown: 00036E6574"
    return f"          Cell {number:02} - Address: {bssid.upper()}\n" + "".join(
        f"{' ' * 20}{x}\n" for x in lines + extra
    )


def test_iwlist_gives_a_scan_for_each_run(read):
    start = "lo        Interface doesn't support scanning.\n\nwlan0     Scan completed :\n"
    first = cell(1, A, essid=r"caf\xC3\xA9 \x22a\x22") + cell(2, B, mode="Ad-Hoc")
    second = cell(1, C, "Quality:4/5  Signal level:-68 dBm  Noise level:-92 dBm", "") + cell(
        2, A, "Signal level=60/100"
    )
    assert [scan.aps for scan in read(start + first + start + second)] == [
        [Reading(A, -59, 5180, 'café "a"', 0.12)],
        [Reading(C, -68, 5180, None, 0.12)],
    ]
    assert read.file.skipped == {"readings of ad-hoc stations": 1, "readings without dBm": 1}


@pytest.mark.parametrize("gap", ["\t", "    "])
def test_wpa_cli_gives_a_scan_for_each_run(read, gap):
    start = "Selected interface 'wlan0'\nbssid / frequency / signal level / flags / ssid\n"
    first = f'{A}\t2437\t-59\t[WPA2-PSK-CCMP][ESS]\t[my] caf\\xc3\\xa9 \\"a\\"\n{B}\t5180\t-68\t[ESS]\t\n'
    second = f"{C}\t2412\t-77\t[ESS]\tnet\n{A}\t2437\t-40\t[IBSS]\tlaptop\n"
    assert [scan.aps for scan in read((start + first + start + second).replace("\t", gap))] == [
        [Reading(A, -59, 2437, '[my] café "a"'), Reading(B, -68, 5180)],
        [Reading(C, -77, 2412, "net")],
    ]
    assert read.file.skipped == {"readings of ad-hoc stations": 1}


@pytest.mark.parametrize("indent", [None, 2])
def test_termux_gives_a_scan_for_each_fresh_result(read, indent):
    def result(at):
        heard = (A, -59, at), (B, -68, at - 0.5), (C, -70, at - 300)
        aps = [{"bssid": b, "frequency_mhz": 2437, "rssi": r, "ssid": "", "timestamp": t * 1e6} for b, r, t in heard]
        return json.dumps([ap | {"channel_bandwidth_mhz": "20"} for ap in aps], indent=indent) + "\n"

    scans = read("[]\n" + result(1000) + result(1000) + result(1030))
    fresh = [Reading(A, -59, 2437, None, 0), Reading(B, -68, 2437, None, 0.5)]
    assert [scan.fresh() for scan in scans] == [[], fresh, fresh]
    assert read.file.skipped == {"repeats of a scan that Android had kept": 1}
    assert read.file.unused == {"channel_bandwidth_mhz": "key"}


def test_termuxs_error_is_passed_on(refusal):
    assert "Location needs to be enabled" in refusal(
        '{\n  "API_ERROR": "Location needs to be enabled on the device"\n}'
    )


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(("column", "field"), [("", ""), ("Frequency,", "2437,")], ids=["1.4", "1.6"])
def test_wigle_gives_its_wifi_rows_by_their_time_in_utc(read, in_tokyo, column, field):
    scans = read(
        "WigleWifi-1.4,appRelease=2.25,model=demo,release=9,device=demo\n"
        f"MAC,SSID,AuthMode,FirstSeen,Channel,{column}RSSI,CurrentLatitude,CurrentLongitude,AltitudeMeters,Type\n"
        f'{A},"a, b",[ESS],2026-03-01 10:00:00,6,{field}-57,10.0,20.0,5,WIFI\n'
        f"{C},Watch,Misc [LE],2026-03-01 10:00:00,0,{field}-50,10.0,20.0,5,BLE\n"
        f"{B},,[ESS],2026-03-01 10:00:00,6,{field}-64,10.0,20.0,5,WIFI\n"
        f"00101_100_2000,Cell,LTE;xx,2026-03-01 10:04:00,6300,{field}-71,10.0,20.0,5,LTE\n"
        f"{A},,[ESS],2026-3-1 10:4:0,6,{field}-60,10.1,20.1,5,WIFI\n"
    )
    assert scans == [
        Scan(time=1772359200, aps=[Reading(A, -57, 2437, "a, b"), Reading(B, -64, 2437)]),
        Scan(time=1772359440, aps=[Reading(A, -60, 2437)]),
    ]
    assert read.file.skipped == {"rows of the type BLE": 1, "rows of the type LTE": 1}
    assert "CurrentLatitude" in read.file.unused


def test_airodump_gives_one_scan_of_its_aps_and_none_of_its_stations(read):
    def ap(bssid, last, power, essid, security="WPA2, CCMP TKIP, PSK"):
        times = f"2026-03-01 10:00:00, 2026-03-01 {last}"
        return f"{bssid}, {times},  6,  54, {security}, {power},  30,   0,   0.  0.  0.  0,   4, {essid}, \r\n"

    capture = (
        "\r\nBSSID, First time seen, Last time seen, channel, Speed, Privacy, Cipher, Authentication, Power, "
        "# beacons, # IV, LAN IP, ID-length, ESSID, Key\r\n"
        + ap(A, "10:05:00", -48, r"a\, b_nomap")
        + ap(B, "10:01:00", -77, "c, d", "OPN, ,")
        + ap(C, "10:05:00", -1, "")
        + "\r\nStation MAC, First time seen, Last time seen, Power, # packets, BSSID, Probed ESSIDs\r\n"
        + f"02:00:00:00:AA:01, 2026-03-01 10:00:01, 2026-03-01 10:00:20, -60, 14, {A},one,two,three\r\n\r\n"
    )
    aps = [Reading(A, -48, 2437, "a, b_nomap", 0), Reading(B, -77, 2437, "c, d", 240)]
    assert read(capture * 2) == [Scan(time=datetime(2026, 3, 1, 10, 5).timestamp(), duration=30, aps=aps)] * 2
    assert read.file.skipped == {"readings without dBm": 2, "stations (client devices)": 2}
    for saved in capture.replace(", ", ";").lower(), capture.replace("\r", ",\r"):
        assert [[ap.rssi for ap in scan.aps] for scan in read(saved)] == [[-48, -77]]


@pytest.mark.parametrize("stamp", [{"time": 1772359200000}, {"timestamp": 1772359200 * 10**9}])
def test_find_gives_its_locations_as_cells(read, stamp):
    line = {"username": "pi", "group": "g", "location": "hall", "wifi-fingerprint": [{"mac": A, "rssi": -59}]} | stamp
    assert read(json.dumps(line)) == [Scan(time=1772359200, device="pi", cell="hall", aps=[Reading(A, -59)])]


OTHERS = {
    "nmcli": f" :{A.replace(':', chr(92) + ':')}:net1:Infra:6:130 Mbit/s:70:**:WPA2\n" * 2,
    "nmcli's table": f"IN-USE  BSSID  SSID  SIGNAL\n*  {A}  net1  70\n   {B}  net2  50\n",
    "netsh": f"SSID 1 : net1\n    BSSID 1   : {A}\n   Signal   : 70%\n   Basic rates (Mbps) : 1, 2\n",
    "kismet": f"Network;NetType;ESSID;BSSID;Channel;BestQuality;BestSignal;\n1;infrastructure;net1;{A};6;-49;0;\n",
    "GetSensorData": f"% WIFI data: 'WIFI;AppTimestamp(s);Name_SSID;MAC_BSSID;RSS(dBm);'\nWIFI;1.0;net1;{A};-59\n",
    "Anyplace": f"1772359200000 10.0 20.0 80.0 {A} -59 0\n" * 2,
    "headerless": f"5000001,{A},-54,kitchen\n5000002,{B},-63,kitchen\n",
    "headerless, with qualities": f"5000001,{A},54,kitchen\n5000002,{B},63,kitchen\n",
    "a list of APs": f"room,hardware,quality,noise\nhall,{A},-54,-90\nhall,{B},-63,-91\n",
    "a picture": "\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "other JSON": '{"type": "FeatureCollection", "features": []}',
}


@pytest.mark.parametrize("tool", OTHERS)
def test_other_tools_files_are_in_no_format_and_no_column_is_blamed(refusal, tool):
    assert "in no format that wifiloc reads" in refusal(OTHERS[tool])
