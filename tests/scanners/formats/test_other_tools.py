"""FIND3, whereami, Mannheim traces and `iw scan`."""

import json

import pytest

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ReadOptions, ScanFile

A, B = "02:00:00:00:01:00", "02:00:00:00:0a:00"
SENSORS = {"t": 1798910000250, "f": "home", "d": "pi", "l": "hall", "s": {"wifi": {A: -50}, "bluetooth": {B: -70}}}
HEARD = Scan(time=1798910000.25, device="pi", cell="hall", aps=[Reading(A, -50)])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        SENSORS,
        [SENSORS],
        {"data": [SENSORS], "message": "got 1 data", "success": True},
        {"success": True, "message": "got 1 data", "data": [SENSORS]},
        {"analysis": {"guesses": [{"location": "bed"}]}, "sensors": SENSORS, "success": True},
        {"locations": [{"device": "pi", "sensors": SENSORS}], "message": "got locations", "success": True},
    ],
)
def test_find3_dumps_and_replies_give_their_wifi_readings(read, document, indent):
    assert read(json.dumps(document, indent=indent)) == [HEARD]
    assert read.file.skipped == {"readings that are not Wi-Fi": 1}


def test_a_find3_reply_may_be_far_longer_than_a_line(read):
    assert read(json.dumps({"data": [SENSORS] * 20_000, "success": True})) == [HEARD] * 20_000


def test_a_find3_failure_is_passed_on(refusal):
    assert "no such family" in refusal('{"data":null,"message":"no such family","success":false}')


@pytest.fixture
def whereami(saved):
    saved("kitchen", "whereami/current.loc.txt")
    saved(b"\x80\x04 never opened", "whereami/model.pkl")
    saved(json.dumps({f" {B}": 20}) + "\n", "whereami/bed.txt")
    return saved((json.dumps({f"My SSID {A.upper()}": 60}) + "\n") * 2, "whereami/living room.txt").parent


@pytest.mark.parametrize(("scale", "faint", "loud"), [("nmcli", -88, -64), ("iwlist", -90, -50), ("macos", -90, -70)])
def test_a_whereami_folder_has_a_cell_for_each_file(whereami, scale, faint, loud):
    scans = list(ScanFile(whereami, ReadOptions(quality_scale=scale)))
    in_living_room = ("living room", [Reading(A, loud, ssid="My SSID")])
    assert [(scan.cell, scan.aps) for scan in scans] == [("bed", [Reading(B, faint)]), in_living_room, in_living_room]


def test_whereamis_scale_is_never_guessed(whereami, refusal):
    with pytest.raises(BadInput, match=r"bed\.txt, line 1: .*--quality-scale"):
        list(ScanFile(whereami))
    assert "ends at 70" in refusal(json.dumps({f"x {A}": 90}), quality_scale="iwlist")


def test_whereamis_old_scans_keep_their_ids_when_it_learns_more(whereami):
    def ids():
        return {scan.id for scan in ScanFile(whereami, ReadOptions(quality_scale="nmcli"), ids=True)}

    before = ids()
    with (whereami / "bed.txt").open("a") as file:
        file.write(json.dumps({f" {B}": 20}) + "\n")
    assert len(before) == 3
    assert len(ids() - before) == 1


def test_a_folder_of_something_else_is_refused(tmp_path):
    with pytest.raises(BadInput, match="neither a site nor whereami's"):
        list(ScanFile(tmp_path))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_mannheim_traces_in_either_dialect(read, newline):
    text = (
        "# a comment\n"
        f"t=1000500;pos=-23.9,9.5,0.0;id=card;{A.upper()}=-53,2.412E9,3,-97\n"
        f"id=card;t=1001500;pos=1,2,1.0;degree=90.0;{A}=-60,2437000000,3;{A}=-58,2437000000,3;{B}=-40,2412000000,1\n"
    )
    assert read(text.replace("\n", newline)) == [
        Scan(time=1000.5, device="card", x=-23.9, y=9.5, floor=0, aps=[Reading(A, -53, 2412)]),
        Scan(time=1001.5, device="card", x=1, y=2, floor=1, aps=[Reading(A, -58, 2437)]),
    ]
    assert read.file.skipped == {"readings of ad-hoc stations": 1, "repeated readings": 1}


def test_a_bad_mannheim_field_is_named(refusal):
    assert refusal("t=1;pos=1,2,0\nt=2;pos=1\n").startswith("survey, line 2: 'pos=1' is not")
    assert "cut short" in refusal(f"t=1;pos=1,2,0\nt=2;{A}=-5")


def bss(bssid, ssid, signal="-45.50 dBm", boottime=100.0, capability="ESS Privacy"):
    return (
        f"BSS {bssid}(on wlan0) -- associated\n\tlast seen: {boottime:.3f}s [boottime]\n\tfreq: 2412.0\n"
        f"\tcapability: {capability} (0x0411)\n\tsignal: {signal}\n\tlast seen: 250 ms ago\n\tSSID: {ssid}\n"
        "\tBSS Load:\n\t\t * station count: 1\n"
    )


def test_iw_text_with_its_escapes(read):
    (scan,) = read("$ sudo iw dev wlan0 scan\n" + bss(A, r"caf\xc3\xa9 \x5cx41\x20") + bss(B, r"\x00\x00"))
    assert scan.aps == [Reading(A, -45.5, 2412, "café \\x41 ", 0.25), Reading(B, -45.5, 2412, None, 0.25)]


def test_a_hidden_ap_that_iw_lists_twice_is_one_reading_with_its_name(read):
    (scan,) = read(bss(A, "") + bss(A, "secret_nomap"))
    assert [ap.ssid for ap in scan.aps] == ["secret_nomap"]


def test_iw_run_in_a_loop_gives_a_scan_for_each_run(read):
    scans = read(bss(A, "a") + bss(A, "a") + bss(B, "b", boottime=104) + bss(A, "a", boottime=104))
    assert [[ap.bssid for ap in scan.aps] for scan in scans] == [[A], [A], [B, A]]


def test_iw_entries_that_are_no_readings_are_counted(read):
    (scan,) = read(bss(A, "a", signal="45/100") + bss(B, "b", capability="IBSS"))
    assert scan.aps == []
    assert read.file.skipped == {"readings without dBm": 1, "readings of ad-hoc stations": 1}
