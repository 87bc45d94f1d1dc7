"""CSV: plans and poses, long tables and wide ones."""

import csv
import io
import re
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ScanFile, long_csv
from wifiloc.scanners.formats import table as table_module
from wifiloc.scanners.formats.guard import guard, unguard, write_table
from wifiloc.scanners.formats.table import read_table

A, B = "02:00:00:00:01:00", "02:00:00:00:0a:00"
SPOT = {"cell": "Küche", "x": 3.5, "y": 1207.25, "floor": 2}
EXPECTED = [
    Scan(time=1798910000, **SPOT, aps=[Reading(A, -58), Reading(B, -71.5)]),
    Scan(time=1798910004, **SPOT, aps=[Reading(A, -59)]),
]
LONG = f"""time,cell,x,y,floor,bssid,rssi
1798910000,Küche,3.5,1207.25,2,{A},-58
1798910000,Küche,3.5,1207.25,2,{B},-71.5
1798910004,Küche,3.5,1207.25,2,{A},-59
"""
WIDE = f"""time,cell,x,y,floor,{A},{B}
1798910000,Küche,3.5,1207.25,2,-58,-71.5
1798910004,Küche,3.5,1207.25,2,-59,-100
"""


def german(text):
    return text.replace(",", ";").replace(".", ",")


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED = {
    "clean": str,
    "semicolons and decimal commas": german,
    "grouped thousands": lambda text: german(text).replace("1207", "1.207").replace("1798910", "1.798.910."),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "title rows": lambda text: "sep=,\nSurvey of floor 2,,\nRoom,Lab\n\n" + text,
    "empty rows and columns": lambda text: text.replace("\n", ",,\n,,,,\n\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "upper case": with_header(str.upper),
    "aliases": with_header(lambda header: header.replace("time,cell,x,y", "Time Stamp,Label,Pos X (m),pos_y_m")),
    "centimetres": lambda text: text.replace(",x,", ",x [cm],").replace("3.5", "350"),
    "a row of units": with_header(lambda header: header + "\ns,,m,m,-,-,dBm"),
    "units and minus signs": lambda text: text.replace("-58", "−58 dBm").replace("3.5", "3.5m"),
    "MAC spellings": lambda text: text.replace(A, "02-00-00-00-01-00").replace(B, "020000000A00"),
    "milliseconds": lambda text: re.sub(r"(179891000\d)", r"\g<1>000", text),
    "ISO times": lambda text: re.sub(r"179891000(\d)", r"2027-01-02T18:13:2\1+01:00", text),
    "floats": lambda text: text.replace(",2,", ",2.0,"),
    "totals and notes": lambda text: text + "Total,,10.5,,,,-188\n# by the caretaker\n",
    "the header again": lambda text: text + text.partition("\n")[0] + "\n",
}


@pytest.mark.parametrize("table", [LONG, WIDE], ids=["long", "wide"])
@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, table, how):
    assert read(SAVED[how](table)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cell;x;y\na;1.234;2\n", "line 2: '1.234' in the column 'x' could be 1.2340 or 1234"),
        ('cell,x,y\na,"1,234",2\n', "line 2: '1,234' in the column 'x' could be"),
        ("cell,x,y\na,1,2\nb,3,5,7,5\n", "line 3: the row has 5 fields but the header has 3"),
        ('cell,x,y\n"a\nb",1,2\n"c,1,2\nd,1,2\n', "line 4: a quotation mark"),
        ("cell,x,y\na,inf,2\n", "line 2: 'inf' in the column 'x' is not a number"),
        ("cell,x,y\na,1e999,2\n", "is too large"),
        ("cell,x,y\na,NaN,2\n", "line 2: x has no value"),
        ("cell,x,y\n,1,2\n", "line 2: cell is empty"),
        ("cell,x (px),y (px)\na,1,2\n", "line 1: the column 'x (px)' must be in m"),
        ("cell,x,y,X\na,1,2,3\n", "two columns are called"),
        ("cell,x\na,1\n", "x and y must be given together"),
        ("cell,floor\na,1.5\n", "is not a whole number"),
        ("cell,time\na,03/04/2027 10:00\n", "which number is the day"),
        ("cell,time\na,1.79891E+09\n", "was rounded by a spreadsheet"),
        ("cell,lat,lon\na,49.4875,8.466\n", "line 2: 8.466 and 49.4875 look like degrees"),
        ("cell,x,y\na,8.4661,49.4875\nb,8.4663,49.4876\n", "look like degrees"),
        ("x,y\n1,2\n", "it needs a header row with the columns cell"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(saved, content, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        read_table(saved(content), ["cell"], ["x", "y", "floor", "time"])


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("cell;x;y\na;1,234;2\n", [("a", 1.234, 2)]),
        ("cell;x;y\na;1.234;2.5\n", [("a", 1.234, 2.5)]),
        ('cell,x,y\n"3,7",1.234,2\n', [("3,7", 1.234, 2)]),
        ("cell,x,y\n007\nNA,0,0", [("007", None, None), ("NA", 0, 0)]),
        ("cell\n41.0\n42.0\n", [("41", None, None), ("42", None, None)]),
        ("cell\n1.0\n1.1\n", [("1.0", None, None), ("1.1", None, None)]),
        ("cell\n's-Gravenhage\n", [("'s-Gravenhage", None, None)]),
        ("cell,lat,lon,x,y\na,49.4,8.4,1,2\n", [("a", 1, 2)]),
        ("cell,longitude,latitude\na,-7515.9,4864889.6\n", [("a", -7515.9, 4864889.6)]),
    ],
)
def test_what_is_not_ambiguous_is_read(saved, content, cells):
    assert [tuple(row.values.values()) for row in read_table(saved(content), ["cell"], ["x", "y"])] == cells


@pytest.mark.parametrize(
    "content",
    [
        "time\n2027-01-14 15:00:00\n2027-01-14 15:00:09\n",
        "time\n14.01.2027 15:00\n1/14/2027 3:00:09 PM\n",
        "date,time\n2027-01-14,15:00:00\n2027-01-14,15:00:09\n",
        "time\n46401.625\n46401.6251041667\n",
    ],
)
def test_dates_without_a_zone_are_local(saved, content):
    start = datetime(2027, 1, 14, 15).timestamp()
    assert [row.values["time"] for row in read_table(saved(content), ["time"])] == [start, start + 9]


def levels(scans):
    return [[ap.rssi for ap in scan.aps] for scan in scans]


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("cell", ["a,A,-1", "a,B,-2", "a,A,-3", "b,B,-4"], [[-1, -2], [-3], [-4]]),
        ("time", ["1,A,-1", "2,A,-3", "1,B,-2", "2,B,-4"], [[-1, -2], [-3, -4]]),
        ("time", ["1,A,-1", ",B,-2", "2,B,-3", ",A,-4"], [[-1, -2], [-3, -4]]),
        ("time", ["1.001,A,-1", "1.002,B,-2", "4.001,C,-3", "4.002,A,-4"], [[-1, -2], [-3, -4]]),
        ("time,device", ["1,p,A,-1", "1,q,B,-3", "1,p,B,-2"], [[-1, -2], [-3]]),
        ("id,time", ["1,5,A,-1", "2,5,B,-2", "3,9,A,-3"], [[-1, -2], [-3]]),
        ("scan,time", ["1,5,A,-1", "1,7,B,-2", "2,7,C,-3", "1,500,C,-4"], [[-1, -2], [-3], [-4]]),
        ("time", ["1,A,-1", "2,,", "3,A,440"], [[-1], [], []]),
    ],
    ids=["repeat", "sorted by AP", "merged cells", "row times", "devices", "row ids", "scan numbers", "empty"],
)
def test_rows_are_gathered_into_scans(read, header, rows, expected):
    scans = read("\n".join([f"{header},bssid,rssi", *rows, ""]))
    assert levels(scans) == expected
    assert {scan.id for scan in scans} == {None}  # a number in one file must not stand for a scan of another


@pytest.mark.parametrize(("header", "readings"), [("WAP1,WAP2", "-50,440"), ("bssid,rssi", "02-00-00-00-01-00,-50")])
def test_equal_readings_under_one_coarse_time_are_separate_scans(saved, header, readings):
    path = saved(f"date,cell,{header}\n" + "".join(f"2027-01-14,{cell},{readings}\n" for cell in "aab"))
    scans = ScanFile(path, ids=True)
    assert len({scan.id or scan.derived_id() for scan in scans}) == 3


def test_level_is_the_floor_in_a_plan_and_the_signal_among_readings(saved, read):
    assert read_table(saved("cell,Level\na,2\n"), ["cell"], ["floor"])[0].values["floor"] == 2
    assert read("bssid,level\nA,-50\n") == [Scan(aps=[Reading("A", -50)])]


@pytest.mark.parametrize("ssid", ["t=1;", "x;t=1;", f"BSS {A}", "bssid"])
def test_an_ssid_cannot_pass_a_table_off_as_another_format(read, ssid):
    assert read(f"ssid,bssid,rssi\n{ssid},A,-50\n") == [Scan(aps=[Reading("A", -50, ssid=ssid)])]


def test_rows_with_their_own_times_become_ages(read):
    (scan,) = read("scan,time,bssid,rssi\n1,5,A,-1\n1,7,B,-2\n")
    assert (scan.time, scan.duration, [ap.age for ap in scan.aps]) == (7, 2, [2, 0])


def test_a_long_table_is_streamed_and_rows_too_far_apart_are_not_lost_quietly(read, refusal, monkeypatch):
    monkeypatch.setattr(long_csv, "SORTING_WINDOW_ROWS", 3)
    table = "time,bssid,rssi\n" + "".join(f"{time},A,-1\n{time},B,-2\n" for time in range(9))
    assert levels(read(table)) == [[-1, -2]] * 9
    assert "line 20: this row belongs to a scan far above it" in refusal(table + "0,C,-3\n")


@pytest.mark.parametrize("nothing", ["100", "", "0", "-100", "-110", "-200", "NaN", "100.0"])
def test_wide_tables_say_not_heard_in_many_ways(read, nothing):
    scans = read(f"label,AP1,AP2,AP3\na,-50,{nothing},{nothing}\nb,{nothing},-99,440\n")
    assert levels(scans) == [[-50], [-99]]
    assert read.file.skipped == {"impossible readings": 1}


def test_minus_100_is_a_reading_where_100_means_not_heard(read):
    assert levels(read("WAP001,WAP002,WAP003,label\n100,-100,100,a\n")) == [[-100]]


def test_wide_headers_name_aps_in_any_way(read):
    (scan,) = read(f"room,wap1,lab {A},rssi_{B.replace(':', '_')},noise\nhall,-1,-2,-3,-95\n")
    assert (scan.cell, [ap.bssid for ap in scan.aps]) == ("hall", ["WAP1", A, B])
    assert read.file.unused == {"noise": "column"}
    (scan,) = read("room,Home net,Printer,temperature\nhall,-50,-70,21\n")
    assert [ap.bssid for ap in scan.aps] == ["Home net", "Printer"]


def test_a_table_without_aps_or_cut_in_a_row_is_refused(refusal):
    assert "needs the columns bssid and rssi" in refusal("cell,ssid,rssi\na,lab,-50\n")
    assert "line 3: the last line is cut short" in refusal(WIDE[:-7])


@given(st.text() | st.text("=+-@'\";,%41.0#` \t\n\x1b"))
def test_any_text_is_harmless_in_csv_and_comes_back_whole(text):
    file = io.StringIO()
    write_table(file, ["n", "ssid"], [[-1.5, text]])
    line = file.getvalue().split("\n")[1]
    assert not re.search(r"[\x00-\x1f\x7f-\x9f]", line)
    assert not re.search(r';[\s"]*[=+@-]', line)
    ((number, field),) = csv.reader([line])
    assert number == "-1.5"
    assert not field.lstrip().startswith(("=", "+", "-", "@"))
    assert unguard(field.strip()) == text


def test_ordinary_names_are_written_as_they_are():
    assert [guard(name) for name in ("Küche 2", "a-b", "100%", "=1+1")] == ["Küche 2", "a-b", "100%", "'=1+1"]


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("time", "60,A,-1 60,A,-1 63,A,-3 63,A,-3 60,B,-2 60,B,-2 63,B,-4 63,B,-4", [[-1, -2], [-3, -4]]),
        ("time", "3,A,-1 3,B,-2 3,A,-1 3,B,-2", [[-1, -2]]),
        ("time", "3,A,-1 3,B,-2 3,C,-3 3,A,-4", [[-1, -2, -3]]),
        ("time", "3,A,-1 3,B,-2 3,A,-3 3,B,-4", [[-1, -2], [-3, -4]]),
        ("time", "1.1,A,-1 1.1,B,-2 1.2,C,-3 1.3,C,-3 1.4,A,-4", [[-1, -2, -3], [-4]]),
        ("cell", "a,A,-1 a,A,-1 a,B,-2 a,B,-2 a,A,-3 a,A,-3 a,B,-4 a,B,-4", [[-1, -2], [-3, -4]]),
        ("cell", "a,A,-1 a,A,-3 b,A,-5 a,B,-2 a,B,-4 b,B,-6", [[-1, -2], [-3, -4], [-5, -6]]),
        ("cell", "a,A,-1 b,A,-2 a,A,-3", [[-1], [-2], [-3]]),
    ],
    ids=["doubled", "listed twice", "one AP twice", "a visit's time", "own times", "untimed", "sorted", "revisit"],
)
def test_an_ap_that_comes_again_starts_a_scan_only_if_the_others_do_too(read, header, rows, expected):
    assert levels(read("\n".join([f"{header},bssid,rssi", *rows.split(), ""]))) == expected


ODD_ROWS = ["", ",,,,", "# 1,a,A,-9,", "Total,,,-9,", '7,"x,\ny",A,-7,', '8,a,A,-8,"s,t"', "9,a,A,-9", "9,a,B,-9,,"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (2, 3, 4, 0, 1), (0, 2, 3, 4, 1)])
@given(data=st.data())
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
def test_rows_read_by_the_block_are_as_those_read_one_by_one(read, monkeypatch, order, data):
    fields = ["1", "2", ""], ["a", '"3,7"', " a"], ["A", "B", " C"], ["-1", "-2", "0"], ["", "s", "t t"]
    plain = st.tuples(*map(st.sampled_from, fields)).map(lambda row: ",".join(row[at] for at in order))
    header = ",".join(("time", "cell", "bssid", "rssi", "ssid")[at] for at in order)
    rows = data.draw(st.lists(plain | plain | st.sampled_from([*ODD_ROWS, header]), max_size=20))

    def outcome():
        try:
            return read("\n".join([header, *rows, ""])), read.file.skipped
        except BadInput as error:
            return type(error)

    with monkeypatch.context() as patch:
        patch.setattr(table_module, "BLOCK_CHARS", data.draw(st.integers(1, 200)))
        patch.setattr(table_module, "SAMPLE_BLOCKS", 1)
        quickly = outcome()
        patch.setattr(table_module.Table, "_plain_block", lambda *_: None)
        assert outcome() == quickly


def test_a_bad_field_far_down_is_blamed_on_its_line(refusal, monkeypatch):
    monkeypatch.setattr(table_module, "BLOCK_CHARS", 100)
    rows = [f"{number // 4},{'ABCD'[number % 4]},-50\n" for number in range(200)]
    for line, row in ((152, "37,C,loud\n"), (150, "soon,A,-50\n")):
        assert f"line {line}: " in refusal("time,bssid,rssi\n" + "".join([*rows[: line - 2], row, *rows[line - 1 :]]))


def test_invisible_differences_make_no_second_name(read):
    (scan,) = read(f"cell,bssid,rssi\ndesk one,{A}:,-1\nDesk\u00a0one\u200b,{B},-2\n")
    assert (scan.cell, [ap.bssid for ap in scan.aps]) == ("desk one", [A, B])


@pytest.mark.parametrize(
    ("header", "times", "first"),
    [
        ("timestamp", "46401.4166666667 46402.4173611111", datetime(2027, 1, 14, 10).timestamp()),
        ("time", "46401.41667", datetime(2027, 1, 14, 10).timestamp()),
        ("date", "46401 46402", datetime(2027, 1, 14).timestamp()),
        ("time", "46401.417 46404.528", 46401.417),
        ("time", "46401.417231 46404.528114 46407.100007", 46401.417231),
    ],
)
def test_a_spreadsheets_days_are_told_from_seconds_since_a_start(read, header, times, first):
    scans = read(f"{header},AP1,AP2\n" + "".join(f"{time},-50,-60\n" for time in times.split()))
    assert scans[0].time == pytest.approx(first, abs=0.5)


def test_a_user_names_the_columns_that_are_not_recognised(read, refusal):
    wide = "HomeNet,Cafe,id,building,label\n-50.0,-80.0,1.0,2,old\n"
    (scan,) = read(wide, columns={"cell": "ID", "place": ""})
    assert (scan.cell, scan.place, len(scan.aps), list(read.file.unused)) == ("1", None, 2, ["building", "label"])
    long = f"Ost,Nord,Sender,Pegel\n350,120,{A},-50\n"
    named = {"x (cm)": "Ost", "y (cm)": "nord", "bssid": "Sender", "rssi": "Pegel"}
    assert read(long, columns=named) == [Scan(x=3.5, y=1.2, aps=[Reading(A, -50)])]
    assert "--column rssi=HEADER" in refusal(long, columns={"bssid": "Sender"})
    assert "'klass', but the table has no such column" in refusal(wide, columns={"cell": "klass"})
    assert "'colour' is no column that wifiloc reads" in refusal(wide, columns={"colour": "id"})


def test_buildings_are_places_and_a_class_is_a_cell(read):
    scans = read("WAP001,class,BUILDINGID\n-50,hall,0\n-60,hall,1\n")
    assert [(scan.place, scan.cell) for scan in scans] == [("0", "hall"), ("1", "hall")]
