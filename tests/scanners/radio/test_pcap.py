import gzip
import struct
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.beacons import tuning
from wifiloc.scanners.formats import ScanFile

START = 1_800_000_000


def pcap(frames, link=127, order="<", ticks=10**6):
    head = struct.pack(f"{order}IHHIIII", 0xA1B2C3D4 if ticks == 10**6 else 0xA1B23C4D, 2, 4, 0, 0, 65535, link)
    return head + b"".join(
        struct.pack(f"{order}4I", START + int(moment), round(moment % 1 * ticks), len(frame), len(frame)) + frame
        for moment, frame in frames
    )


def pcapng(frames):
    def block(kind, body):
        length = struct.pack("<I", len(body) + -len(body) % 4 + 12)
        return struct.pack("<I", kind) + length + body + bytes(-len(body) % 4) + length

    blocks = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)), block(1, struct.pack("<HxxI", 127, 0))]
    for moment, frame in frames:
        high, low = divmod(round((START + moment) * 1e6), 1 << 32)
        blocks.append(block(6, struct.pack("<5I", 0, high, low, len(frame), len(frame)) + frame))
    return b"".join(blocks)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("captures") / "capture"

    def read(content):
        path.write_bytes(content)
        file = ScanFile(path)
        return list(file), +file.skipped

    return read


@pytest.mark.parametrize("write", [pcap, pcapng, lambda frames: pcap(frames, order=">", ticks=10**9)])
def test_each_round_of_a_hopping_radio_is_a_scan(read, beacon, write):
    frames = [(step / 4, beacon(step // 2 % 3, -40 - step, 2412 + step // 2 % 3 * 25)) for step in range(12)]
    scans, skipped = read(write(frames))
    assert [(scan.time - START, scan.duration) for scan in scans] == [(1.25, 1.25), (2.75, 1.25)]
    assert scans[1].channels == (2412, 2437, 2462)
    assert [(ap.rssi, ap.freq, ap.age) for ap in scans[1].aps] == [
        (-46.5, 2412, 1),
        (-48.5, 2437, 0.5),
        (-50.5, 2462, 0),
    ]
    assert not skipped


def test_a_fixed_channel_gives_a_scan_a_second_and_a_break_starts_another(read, beacon):
    scans, _ = read(pcap([(moment, beacon()) for moment in (50, 50.5, 51, 51.5, 900, 10)]))
    assert [scan.time - START for scan in scans] == [50.5, 51.5, 900, 10]


def test_clients_ad_hoc_stations_and_damaged_frames_are_left_out(read, beacon):
    frames = [beacon(1), beacon(2, first_byte=0x40), beacon(3, capability=2), beacon(4, flags=0x40), beacon(5)[:30]]
    (scan,), skipped = read(pcap([(0, frame) for frame in frames]))
    assert [ap.bssid for ap in scan.aps] == ["02:00:00:00:00:01"]
    assert skipped == {"beacons of ad-hoc stations": 1, "damaged frames": 2}


def test_a_beacon_heard_from_the_next_channel_counts_only_for_want_of_better(read, beacon):
    on_six = b"\3\1\6"
    frames = [beacon(1, -80, 2432, elements=on_six), beacon(1, -50, 2437, elements=on_six)]
    frames += [beacon(1, -80, 2442, elements=on_six), beacon(2, -85, 2442, elements=on_six)]
    (scan,), _ = read(pcap([(0, frame) for frame in frames]))
    assert [(ap.rssi, ap.freq) for ap in scan.aps] == [(-50, 2437), (-85, 2437)]


def test_hidden_and_non_utf8_names(read, beacon):
    (scan,), _ = read(pcap([(0, beacon(ap, ssid=name)) for ap, name in enumerate((b"", b"\0\0", b"caf\xe9"))]))
    assert [ap.ssid for ap in scan.aps] == [None, None, r"caf\xe9"]


@pytest.mark.parametrize("lists", [1, 2, 3, 4])
def test_every_radiotap_layout_is_read_as_the_standard_lays_it_out(lists):
    alignment_and_size = [(8, 8), (1, 1), (1, 1), (2, 4), (2, 2), (1, 1)]
    for fields in range(64):
        at, offsets = 4 + 4 * lists, []
        for bit, (alignment, size) in enumerate(alignment_and_size):
            present = fields >> bit & 1
            at += -at % alignment * present
            offsets.append(at * present)
            at += size * present
        words = [fields, *[0] * (lists - 1)]
        header = struct.pack(f"<xxH{lists}I", 60, *(word | 1 << 31 for word in words[:-1]), words[-1]).ljust(60, b"\0")
        assert tuning(header)[0] == (offsets[1], offsets[3], offsets[5])


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_a_capture_killed_in_mid_frame_keeps_what_came_before(read, beacon, write):
    (scan,), skipped = read(write([(0, beacon(1)), (0, beacon(2))])[:-9])
    assert (len(scan.aps), skipped) == (1, {"frames cut short": 1})


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_damage_to_a_compressed_capture_is_not_taken_for_its_end(read, beacon, write):
    packed = gzip.compress(write([(step / 100, beacon(step % 50)) for step in range(5000)]))
    for content, cause in [(packed[:-100], "cut short"), (packed[:-8] + bytes(8), "compressed file is damaged")]:
        with pytest.raises(BadInput, match=cause):
            read(content)


def test_a_capture_that_is_of_no_use_says_why(read, beacon):
    frames = [(0, beacon())] * 3
    broken = bytearray(pcapng(frames))
    broken[len(pcapng(frames[:2])) - 1] = 9
    for content, cause in [
        (pcap(frames, link=1), "capture in monitor mode"),
        (pcap([(0, beacon(first_byte=8))]), "no beacons"),
        (pcap([(0, beacon(dbm=0))]), "no signal strength in dBm"),
        (pcap([])[:10], "damaged"),
        (broken, "damaged after frame 1"),
        (pcapng(frames) + struct.pack("<II", 6, 1 << 31) + pcapng(frames), "a frame claims"),
        (pcap(frames) + struct.pack("<4I", START, 0, 1 << 31, 60) + pcap(frames), "a frame claims"),
    ]:
        with pytest.raises(BadInput, match=cause):
            read(content)


@given(st.sampled_from([pcap, pcapng]), st.dictionaries(st.integers(4, 170), st.integers(0, 255)), st.integers(4, 300))
def test_a_mangled_capture_gives_scans_or_one_clean_error(read, beacon, write, changes, length):
    content = bytearray(write([(moment, beacon(elements=b"\3\1\1")) for moment in range(3)]))
    for at, value in changes.items():
        content[at] = value
    with suppress(BadInput):
        assert all(-128 <= ap.rssi < 0 for scan in read(content[:length])[0] for ap in scan.aps)


def test_asking_whether_a_file_is_a_capture_does_not_load_scapy():
    code = "import sys; from wifiloc.scanners.formats import pcap; pcap.recognises(b'x'); exit('scapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_real_captures(shared):
    heard = {(ap.bssid, ap.rssi) for scan in ScanFile(shared / "samples/hwsim-beacons.pcap") for ap in scan.aps}
    assert heard == {(f"02:00:00:00:0{ap}:00", dbm) for ap, dbm in enumerate((-45, -58, -67, -74, -63, -85), 1)}
    (scan,) = ScanFile(shared / "samples/three-antennas.pcap")
    assert [(ap.bssid, ap.freq, ap.rssi) for ap in scan.aps] == [("18:31:bf:57:da:1c", 5745, -34)]
    with pytest.raises(BadInput, match="398 beacons carry no signal strength in dBm"):
        list(ScanFile(shared / "samples/no-dbm.pcap.gz"))
