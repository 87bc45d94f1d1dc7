"""Traces, and what all formats share: compression, pipes, ids and limits."""

import gzip
import json
import lzma
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ScanFile

AP = {"bssid": "02:00:00:00:01:00", "rssi": -58}
SCANS = [{"time": 10, "cell": "küche", "aps": [AP]}, {"time": 12, "cell": "hall", "aps": [AP]}]
LINES = "".join(json.dumps(scan, ensure_ascii=False) + "\n" for scan in SCANS)
UNTIMED = json.dumps({"cell": "a", "aps": [AP]}) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES.rstrip(),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        "# made on Monday\n" + LINES + "// the end\n",
        json.dumps(SCANS),
        json.dumps(SCANS, indent=2),
        "".join(json.dumps(scan, indent=2) for scan in SCANS),
        LINES.replace("-58", '"-58"').replace("02:00:00:00:01:00", "0200.0000.0100"),
        LINES.replace("ü", "u\u0308").replace("hall", " hall "),
        gzip.compress(LINES.encode()),
        lzma.compress(LINES.encode()),
        b"".join(lzma.compress(line.encode()) for line in LINES.splitlines(keepends=True)),
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == [Scan(**scan | {"aps": [Reading(**AP)]}) for scan in SCANS]


def test_the_reference_shows_a_trace_that_reads(read):
    page = (Path(__file__).parents[3] / "docs/formats.md").read_text()
    (scan,) = read(page.split("```json\n")[1].split("```")[0])
    assert all(getattr(scan, field) is not None for field in Scan.__struct_fields__)
    assert all(f"| `{field}`" in page or f", `{field}`" in page for field in Scan.__struct_fields__)


def test_numbers_are_names_and_a_room_alone_is_a_cell(read):
    scans = read('{"cell": 42, "aps": []}\n{"cell": 42.0, "aps": []}\n{"room": "hall", "aps": []}')
    assert [scan.cell for scan in scans] == ["42", "42", "hall"]


def test_impossible_and_repeated_readings_are_skipped_and_counted_every_time(read):
    aps = [AP | {"rssi": 440}, AP | {"rssi": 0}, AP | {"rssi": -300}, AP | {"age": 9, "rssi": -30}, AP]
    assert [scan.aps for scan in read((json.dumps({"aps": aps}) + "\n") * 2)] == [[Reading(**AP)]] * 2
    assert read.file.skipped == {"impossible readings": 6, "repeated readings": 2}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"aps": [{"bssid": "a"}]}', "aps[0]: Object missing required field `rssi`"),
        ('{"time": 1798910000250, "aps": []}', "not milliseconds"),
        ('{"x": 1, "aps": []}', "x and y must be given together"),
        ('{"x": NaN, "y": 1, "aps": []}', "NaN"),
        ('{"x": "nan", "y": "inf", "aps": []}', "x: "),
        ('{"x": 1e999, "y": 1, "aps": []}', "out of range"),
        ('{"cell": "\\ud800", "aps": []}', ""),
        ('{"cell": "a"}', '"aps" list'),
        ('{"aps": [],}', "not valid JSON"),
        ('{"time": 1, "ap{"time": 2, "aps": []}', "not valid JSON"),
        pytest.param("[" * 200_000, "nested too deeply", id="nested"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(refusal, line, cause):
    message = refusal(f"{LINES}\n{line}\n{LINES}")
    assert message.startswith("survey, line 4: ")
    assert cause in message


def test_text_that_is_not_utf8_is_refused_at_its_line(refusal):
    assert refusal((UNTIMED + LINES).encode("latin-1")).startswith("survey, line 2: the text is not UTF-8")
    assert "not UTF-8" in refusal(LINES.encode("utf-16"))


def test_a_recording_cut_at_any_byte_says_so(refusal):
    last = LINES.splitlines()[0].encode()
    for tail in [last[:size] for size in range(1, len(last))] + [b"\0" * 40]:
        assert refusal(LINES.encode() + tail).startswith("survey, line 3: the last line is cut short"), tail


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_a_cut_or_damaged_compressed_file_says_so(refusal, pack):
    packed = pack(LINES.encode())
    assert "cut short" in refusal(packed + packed[:40])
    assert "damaged" in refusal(packed + packed[:30] + bytes(20) + packed[50:] + packed)


def test_a_gzip_member_may_start_at_any_byte(read):
    def member(spaces):
        return gzip.compress(UNTIMED.encode() + b" " * spaces, compresslevel=0)

    for spaces in range(2**16 - 130, 2**16 - 80):
        assert len(read(member(spaces) + member(0))) == 2


def test_an_array_that_never_closes_is_not_taken_as_whole(refusal):
    assert "cut short" in refusal(json.dumps(SCANS)[:-1])


@pytest.mark.parametrize(
    ("content", "cause"), [(" \n", "it is empty"), ("Dear diary\n", "in no format"), (b"PK\3\4", "save it as CSV")]
)
def test_other_files_are_refused_by_what_they_are(refusal, content, cause):
    assert cause in refusal(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match="nothing: No such file"):
        list(ScanFile(tmp_path / "nothing"))


def test_scans_without_a_time_get_ids_from_the_content_and_the_row(saved):
    def ids(content):
        return [scan.id for scan in ScanFile(saved(content), ids=True)]

    first = ids(UNTIMED * 2)
    assert len(set(first)) == 2
    assert ids(gzip.compress(UNTIMED.encode() * 2)) == first
    assert not set(ids(UNTIMED.replace('"a"', '"b"') * 2)) & set(first)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_pipe_is_followed_as_it_is_written(pack):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0) as pipe:
        scans = iter(ScanFile(Path(f"/dev/fd/{reading}"), ids=True))
        ids = set()
        for _ in range(3):
            pipe.write(pack(UNTIMED.encode()))
            ids.add(next(scans).id)
        pipe.close()
        assert (len(ids), list(scans)) == (3, [])


def test_reading_a_trace_loads_no_other_format(saved):
    script = "import sys, pathlib, wifiloc.scanners.formats as f; list(f.ScanFile(pathlib.Path(sys.argv[1])))"
    command = [sys.executable, "-c", f"{script}; print(*sys.modules)", saved(LINES)]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "wifiloc.scanners.formats.trace" in loaded
    assert not loaded & {"numpy", "scapy", "csv", "sqlite3", "wifiloc.scanners.formats.table"}


@pytest.mark.parametrize(
    ("start", "filling"),
    [
        ('{"aps": [], "note": "', "x"),
        ('[{"aps": [', "[],"),
        ('{"data": [{"s": {"wifi": {', '"a": -1,\n'),
        ("", "x"),
        ("bssid,rssi\n", "x"),
        ("bssid,rssi\n", '"a\n",'),
        ("cell", ",a"),
        ("t=1;", "a=-1,2412,3;"),
    ],
)
def test_an_endless_line_or_document_is_refused_in_bounded_memory(saved, monkeypatch, start, filling):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 2 << 20)
    path = saved(gzip.compress(start.encode()) + gzip.compress(filling.encode() * (2**20 // len(filling))) * 200)
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="than the limit of"):
            list(ScanFile(path))
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def test_a_file_that_unpacks_past_the_limit_is_refused_from_its_first_megabytes(saved):
    megabyte = gzip.compress((UNTIMED[:-1].ljust(1023) + "\n").encode() * 1024)
    file = ScanFile(saved(megabyte * (2 * limits.MAX_FILE_BYTES >> 20)))
    with pytest.raises(BadInput, match="limit of 4 GB"):
        list(file)
    assert file.scans < 80 * 1024  # a hundredth of it; from Python 3.12, gzip reads some 50 MB' worth ahead


def test_endless_empty_lines_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINES_WITHOUT_SCAN", 1000)
    assert "1,000 lines in a row" in refusal(LINES + "\n" * 2000)


def too_many_aps():
    names = [f"02:00:00:00:{ap >> 8:02x}:{ap & 255:02x}" for ap in range(limits.MAX_APS_PER_SCAN + 1)]
    return {
        "trace": json.dumps({"aps": [{"bssid": name, "rssi": -50} for name in names]}),
        "find3": json.dumps({"s": {"wifi": dict.fromkeys(names, -50)}}),
        "long": "bssid,rssi\n" + "".join(f"{name},-50\n" for name in names),
        "wide": ",".join(names) + "\n" + ",".join(["-50"] * len(names)),
        "iw": "".join(f"BSS {name}\n\tsignal: -50.00 dBm\n" for name in names),
        "mannheim": "t=1;" + "".join(f"{name}=-50,2412,3;" for name in names),
    }


@pytest.mark.parametrize("kind", too_many_aps())
def test_too_many_aps_in_a_scan_are_refused(refusal, kind):
    assert "limit of 4,096 APs" in refusal(too_many_aps()[kind])


def test_a_traces_other_keys_are_named_wherever_they_first_appear(read):
    odd = {"wall_time": 5, "pose": {"x": 0}, "room": None, "aps": [AP | {"channel": 6}]}
    assert len(read(LINES * 50 + json.dumps(odd) + "\n" + json.dumps({"cell": 7, "note": "", "aps": []}))) == 102
    assert list(read.file.unused_in_words()) == ["the keys 'wall_time', 'pose', 'channel', 'note'"]


def test_a_bad_scan_in_a_document_is_blamed_on_its_line(refusal):
    assert refusal(json.dumps([*SCANS, SCANS[0], {"x": 1, "aps": []}], indent=1)).startswith("survey, line 32: x and y")
