"""The fork server's requests."""

import contextlib
import ctypes
import os
import signal
import socket
import traceback
from typing import NoReturn

import numpy as np
import pyarrow as pa

from .artifacts import Artifacts
from .channel import Channel, Packet, RankGone, split_parts
from .worker import work

PR_SET_PDEATHSIG = 1


class Forker:
    def __init__(self, rank: socket.socket) -> None:
        self._channel = Channel(rank)
        self._workers: set[int] = set()
        self._artifacts = Artifacts()
        self._libc = ctypes.CDLL(None)

    def serve(self) -> None:
        try:
            self._channel.send(Packet.DONE)
            while True:
                self._answer(*self._channel.receive())
        except RankGone:
            pass
        finally:
            for worker in self._workers:
                kill(worker)
            self._artifacts.remove()

    def _answer(self, kind: int, payload: pa.Buffer) -> None:
        answer = ""
        try:
            if kind == Packet.FORK:
                answer = str(self._fork())
            elif kind == Packet.REAP:
                answer = self._reap(int(payload.to_pybytes()))
            else:
                name, content = split_parts(payload)
                self._artifacts.install(str(name, "utf-8"), content)
        except Exception:
            self._channel.send(Packet.FAILED, traceback.format_exc().encode(errors="replace"))
        else:
            self._channel.send(Packet.DONE, answer.encode())

    def _fork(self) -> int:
        with socket.socket(fileno=socket.recv_fds(self._channel.connection, 1, 1)[1][0]) as connection:
            connection.set_inheritable(False)
            server = os.getpid()
            worker = os.fork()
            if worker == 0:
                self._become_worker(connection, server)
        self._workers.add(worker)
        return worker

    def _become_worker(self, connection: socket.socket, server: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            self._libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            self._channel.connection.close()
            np.random.seed()  # or all workers would draw the same numbers
            self._artifacts.enter()
            if os.getppid() == server:
                work(Channel(connection))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _reap(self, worker: int) -> str:
        self._workers.remove(worker)
        kill(worker)
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        if status >= 0:
            return f"exited with status {status}"
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def kill(worker: int) -> None:
    """With the processes that it has started."""
    os.kill(worker, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
