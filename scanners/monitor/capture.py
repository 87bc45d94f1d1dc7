"""A socket that receives a monitor interface's beacons, and nothing else."""

from __future__ import annotations

import ctypes
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wifiloc.scanners.beacons import BEACON

ETH_P_ALL = 3
SO_ATTACH_FILTER, SO_RCVBUFFORCE = 26, 33
BUFFER_BYTES = 2 << 20  # some 900 beacons: far more than fit on the air during one visit to a channel
FRAME_BYTES = 4096

# Classic BPF, as (operation, jump if true, jump if false, operand). Clients' frames never leave the kernel.
BEACONS_ONLY = (
    (0x30, 0, 0, 3),  # A = the high byte of the radiotap header's length
    (0x64, 0, 0, 8),  # A <<= 8
    (0x07, 0, 0, 0),  # X = A
    (0x30, 0, 0, 2),  # A = the low byte
    (0x4C, 0, 0, 0),  # A |= X
    (0x07, 0, 0, 0),  # X = A
    (0x50, 0, 0, 0),  # A = the 802.11 frame's first byte
    (0x15, 0, 1, BEACON),
    (0x06, 0, 0, FRAME_BYTES),  # keep
    (0x06, 0, 0, 0),  # drop
)


def keep_only_beacons(receiver: socket.socket) -> None:
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in BEACONS_ONLY))
    receiver.setsockopt(
        socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", len(BEACONS_ONLY), ctypes.addressof(program))
    )


@contextmanager
def open_capture(interface: str) -> Iterator[socket.socket]:
    # With no protocol it receives nothing until it is bound, by when the filter is on.
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK, 0) as receiver:
        keep_only_beacons(receiver)
        with suppress(PermissionError):  # a container's root may not; the usual buffer holds 90 beacons
            receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
        receiver.bind((interface, ETH_P_ALL))
        yield receiver


def waiting_frames(receiver: socket.socket) -> Iterator[bytes]:
    with suppress(BlockingIOError):
        while True:
            yield receiver.recv(FRAME_BYTES)
