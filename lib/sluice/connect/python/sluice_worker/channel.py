"""Packets to and from the rank. channel.hpp says what they mean."""

import enum
import socket
import struct
import threading

import pyarrow as pa

HEADER = struct.Struct("=QQ")
LENGTH = struct.Struct("=Q")


class Packet(enum.IntEnum):
    DONE = 0
    FAILED = 1
    FORK = 2
    REAP = 3
    INSTALL = 4
    JOB = 5
    WANT = 6
    BATCH = 7
    END = 8
    ABANDON = 9
    BARRIER = 10
    ALL_GATHER = 11


class RankGone(BaseException):
    """Like Abandoned, it is no Exception, which a client's function might catch."""


class Abandoned(BaseException):
    """The rank wants no more of this job."""


class Channel:
    """A function may read its input on one thread, and yield its output on another."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.abandoned = False
        self._sending = threading.Lock()
        self.asking = threading.RLock()

    def send(self, kind: Packet, payload: bytes | pa.Buffer = b"") -> None:
        with self._sending:
            try:
                self.connection.sendall(HEADER.pack(kind, len(payload)))
                if len(payload) > 0:
                    self.connection.sendall(payload)
            except ConnectionError:
                raise RankGone from None

    def receive(self) -> tuple[int, pa.Buffer]:
        header = bytearray(HEADER.size)
        self._fill(memoryview(header))
        kind, size = HEADER.unpack(header)
        payload = pa.allocate_buffer(size)
        if size > 0:
            self._fill(memoryview(payload))
        return kind, payload

    def ask(self, kind: Packet, payload: bytes = b"") -> tuple[int, pa.Buffer]:
        with self.asking:
            if not self.abandoned:
                self.send(kind, payload)
                answer = self.receive()
                if answer[0] != Packet.ABANDON:
                    return answer
                self.abandoned = True
            raise Abandoned

    def _fill(self, room: memoryview) -> None:
        while room:
            try:
                count = self.connection.recv_into(room, 0, socket.MSG_WAITALL)
            except ConnectionError:
                count = 0
            if count == 0:
                raise RankGone
            room = room[count:]


def split_parts(payload: pa.Buffer) -> list[pa.Buffer]:
    parts, at = [], 0
    while at < payload.size:
        (size,) = LENGTH.unpack_from(payload, at)
        parts.append(payload.slice(at + LENGTH.size, size))
        at += LENGTH.size + size
    return parts


def split_texts(payload: pa.Buffer) -> list[str]:
    return [str(part, "utf-8") for part in split_parts(payload)]
