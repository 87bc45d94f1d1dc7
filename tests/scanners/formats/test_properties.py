"""Whatever a file holds, reading it gives sound scans or a one-line message."""

import gzip
import io
import json
import lzma
import math
from contextlib import suppress

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import BadInput, DamagedSurvey, NoSurvey
from wifiloc.positioning.scan import Reading, Scan, clean_label, parse_scan
from wifiloc.scanners.formats import long_csv
from wifiloc.scanners.formats.poses import place_by_poses
from wifiloc.scanners.formats.source import Omissions
from wifiloc.scanners.formats.table import read_table

# Each example overwrites the one file that the fixtures make.
thorough = settings(max_examples=150, suppress_health_check=list(HealthCheck))

A = "02:00:00:00:01:00"
TRACE = {"time": 5.5, "cell": "a", "x": 1, "y": 2, "floor": 3, "channels": [2412], "aps": [{"bssid": A, "rssi": -5}]}
FIND3 = {"t": 5500, "d": "pi", "l": "a", "s": {"wifi": {A: -5}}}
SEEDS = {
    "trace": (json.dumps(TRACE) + "\n") * 2,
    "array": json.dumps([TRACE, TRACE], indent=1),
    "find3": (json.dumps(FIND3) + "\n") * 2,
    "reply": json.dumps({"data": [FIND3, FIND3], "success": True}),
    "whereami": (json.dumps({f"lab {A}": 50}) + "\n") * 2,
    "mannheim": f"t=5500;pos=1,2,0.0;id=pi;{A}=-5,2.412E9,3\n" * 2,
    "iw": f"BSS {A}(on wlan0)\n\tfreq: 2412\n\tsignal: -5.00 dBm\n\tlast seen: 4 ms ago\n\tSSID: \\xc3\n" * 2,
    "long": f"scan,time,x,y,floor,channels,bssid,rssi,freq,age\n1,5,1,2,3,2412,{A},-5,2412,1\n1,6,1,2,3,2412,b,-5,5,\n",
    "wide": f"date;time;x;y;floor;{A};WAP2\n2027-01-14;10:00:05;1,5;2;3;-5;100\n14.01.2027;3:00 PM;4;2;3;100;-7\n",
}
PIECES = [
    *"{}[]\",;:=\n\r\t\\.-+' 09e\0",
    "nan",
    "inf",
    "1e308",
    "1e999",
    "-0.001",
    "9" * 30,
    "9" * 5000,
    "null",
    "\\ud800",
    "²",
]
pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=3)


@st.composite
def damaged(draw, content):
    data = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(data) + 1)))
        data[start : start + draw(st.sampled_from([0, 1, 1, 2, 4, 1000]))] = draw(pieces)
    return bytes(data)


def assert_sound_or_refused(read, content):
    try:
        scans = read(content, quality_scale="nmcli")
    except (BadInput, DamagedSurvey) as error:  # the second for bytes that begin as a site's survey does
        assert str(error).isprintable()
        assert len(str(error)) < 600
        return
    for scan in scans:
        # NaN would come back as null, and a value past a limit would be refused.
        assert parse_scan(msgspec.json.decode(scan.to_json())) == (scan, 0)
    with suppress(NoSurvey):
        survey = Survey.from_scans(replace(scan, cell="a") for scan in scans)
        assert ((survey.rssi >= -128) & (survey.rssi < 0)).all()


@pytest.mark.parametrize("kind", SEEDS)
def test_the_seeds_are_sound(read, kind):
    assert sum(len(scan.aps) for scan in read(SEEDS[kind], quality_scale="nmcli")) == 2


@pytest.mark.parametrize("kind", SEEDS)
@thorough
@given(data=st.data())
def test_a_damaged_file_of_any_format(read, kind, data):
    assert_sound_or_refused(read, data.draw(damaged(SEEDS[kind].encode())))


@thorough
@given(
    content=st.binary()
    | damaged(gzip.compress(SEEDS["trace"].encode(), mtime=0))
    | damaged(lzma.compress(SEEDS["trace"].encode()))
)
def test_any_bytes(read, content):
    assert_sound_or_refused(read, content)


@thorough
@given(content=damaged(b"cell;x (m);y;floor;time\na;1,5;2;3;2027-01-14 10:00:05Z\nb;1.207,5;7;3;1798910000\n"))
def test_a_damaged_plan(saved, content):
    try:
        rows = read_table(saved(content), ["cell"], ["x", "y", "floor", "time"])
    except BadInput as error:
        assert str(error).isprintable()
        return
    for row in rows:
        assert row.values.pop("cell")
        assert all(math.isfinite(value) for value in row.values.values() if value is not None)


@thorough
@given(content=damaged(b"time,x,y,floor\n1798910000,1,2,0\n1798910004,3,2,0\n1798910008,3,5,0\n"))
def test_damaged_poses(saved, content):
    scans = [Scan(time=1798910001.0 + second, aps=[Reading(A, -50.0)]) for second in range(6)]
    try:
        placed = list(place_by_poses(scans, saved(content), Omissions()))
    except BadInput as error:
        assert str(error).isprintable()
        return
    assert all(math.isfinite(scan.x + scan.y) for scan in placed)


text = st.text(max_size=8) | st.text("=-'\";,% #.0\n", max_size=4) | st.sampled_from(["Total", "1.0", "NA", "m"])
names = text.map(clean_label).filter(bool)
readings = st.builds(
    Reading,
    st.sampled_from([A, "WAP1", "=x", "1.0"]),
    st.floats(-128, -1),
    st.none() | st.integers(0, 100_000),
    st.none() | text,
    st.none() | st.floats(0, 1e6),
)


@st.composite
def surveys(draw):
    return [
        Scan(
            id=f"{number}{draw(names)}",
            visit=draw(names),
            time=draw(st.none() | st.floats(0, 4e9)),
            duration=draw(st.none() | st.floats(0, 20)),
            **{label: draw(st.none() | names) for label in ("device", "place", "room")},
            cell=draw(names),
            **draw(st.just({}) | st.fixed_dictionaries({"x": st.floats(400, 1e8), "y": st.floats(-1e8, 1e8)})),
            floor=draw(st.none() | st.integers(-1000, 1000)),
            channels=draw(st.none() | st.lists(st.integers(0, 100_000), max_size=3).map(tuple)),
            aps=draw(st.lists(readings, min_size=1, max_size=3, unique_by=lambda ap: ap.bssid)),
        )
        for number in range(draw(st.integers(1, 3)))
    ]


@thorough
@given(scans=surveys())
def test_csv_gives_back_exactly_the_scans_that_were_written(read, scans):
    file = io.StringIO()
    long_csv.write(file, scans)
    assert read(file.getvalue()) == scans
