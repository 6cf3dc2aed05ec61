"""A program on a pseudo-terminal, seen through a terminal emulator."""

import os
import re
import select
import subprocess
import termios
import time

import pyte


class Screen:
    """Starts `command` with a terminal of its own, which is also its controlling terminal."""

    def __init__(self, project, *command, size=(24, 80), env=None, **streams):
        self.terminal, theirs = os.openpty()
        termios.tcsetwinsize(self.terminal, size)
        self.emulator = pyte.HistoryScreen(size[1], size[0], history=10_000)
        self.stream = pyte.ByteStream(self.emulator)
        self.sent = b""
        # Tests that were started by `nohup` or `&` would pass on the signals that those ignore.
        self.process = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", *map(str, command)],
            cwd=project.root,
            env=project.env | {"TERM": "xterm"} | (env or {}),
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs) | streams,
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self.terminal)  # The hang-up ends whatever still runs.
        self.process.wait(30)

    @property
    def text(self):
        """All that a person can see or scroll back to."""
        emulator = self.emulator
        rows = [*emulator.history.top, *(emulator.buffer[y] for y in range(emulator.lines))]
        lines = ("".join(row[x].data for x in range(emulator.columns)) for row in rows)
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def read(self):
        """Takes the next output, if some comes soon. Returns false once there can be no more."""
        if select.select([self.terminal], [], [], 0.05)[0]:
            try:
                piece = os.read(self.terminal, 65536)
            except OSError:  # A terminal ends with EIO.
                return False
            self.sent += piece
            self.stream.feed(piece)
        return True

    def wait_for(self, pattern):
        """Reads until the screen matches a regular expression."""
        deadline = time.monotonic() + 30
        while not (found := re.search(pattern, self.text)):
            assert self.read() and time.monotonic() < deadline, f"no {pattern!r} in:\n{self.text}"
        return found

    def finish(self, code=0):
        """Reads to the end, checks the exit code, and returns what is left on the screen."""
        deadline = time.monotonic() + 30
        while self.read():
            assert time.monotonic() < deadline, self.text
        assert self.process.wait(30) == code, self.text
        return self.text

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def resize(self, rows, columns):
        self.emulator.resize(rows, columns)
        termios.tcsetwinsize(self.terminal, (rows, columns))
