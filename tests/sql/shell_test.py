#!/usr/bin/env python3
"""The interactive shell, on a pseudo-terminal: statements, Ctrl-C and history, on one rank and on three."""

import os
import pty
import select
import signal
import tempfile
import time
from pathlib import Path


class Shell:
    def __init__(self, ranks, home):
        self.process, self.terminal = pty.fork()
        if self.process == 0:
            os.chdir(home)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            variables = {**os.environ, "HOME": home, "TERM": "xterm"}
            os.execvpe("sluice", ["sluice", "sql", "-n", str(ranks), "--progress", "off"], variables)
        self.unread = b""
        self.expect("sluice> ")

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.unread:
            assert time.monotonic() < deadline, f"no {text!r} in {self.unread!r}"
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.unread += os.read(self.terminal, 65536)
        self.unread = self.unread.split(text.encode(), 1)[1]

    def type(self, keys, *answers):
        time.sleep(0.2)  # libedit prints its prompt before it waits for keys
        os.write(self.terminal, keys.encode())
        for answer in answers:
            self.expect(answer)


with tempfile.TemporaryDirectory() as folder:
    for count in (1, 3):
        shell = Shell(count, folder)
        if count == 3:
            shell.type("\x1b[A\n", "|42 ", "sluice> ")
        shell.type("CREATE TEMP VIEW v AS\n", "-> ")
        shell.type("SELECT 6 * 7 AS answer;\n", "sluice> ")
        shell.type("SELECT nonsense;\n", "UNRESOLVED_COLUMN", "sluice> ")
        shell.type("SELECT 'abandoned\n", "-> ")
        shell.type("\x03", "sluice> ")
        shell.type("SELECT max(hash(id)) FROM range(1000000000000000);\n", "\n")
        shell.type("\x03", "OPERATION_CANCELED", "sluice> ")
        shell.type("TABLE v;\n", "|42 ", "sluice> ")
        shell.type("SELECT 6 * 7;\n", "|42 ", "sluice> ")
        shell.type("\x04")
        assert os.waitpid(shell.process, 0)[1] == 0
    assert (Path(folder) / ".sluice_sql_history").stat().st_mode & 0o077 == 0
