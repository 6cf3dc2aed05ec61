"""A conversation with a program on a pseudo-terminal: lines typed, and answers awaited in order."""

import os
import time

from support.screen import Screen

CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"


class Dialogue(Screen):
    def __init__(self, project, *command, **env):
        super().__init__(project, *command, size=(50, 300), env={"TERM": "dumb"} | env)
        self.heard = 0

    @property
    def foreground(self):
        """The process group that has the terminal."""
        return os.tcgetpgrp(self.terminal)

    def enter(self, line):
        self.type(line + "\n")

    def expect(self, text):
        """Reads until `text` comes, and returns what came since the text that was expected last."""
        deadline = time.monotonic() + 30
        while (start := self.sent.find(text.encode(), self.heard)) < 0:
            assert self.read() and time.monotonic() < deadline, f"no {text!r} in:\n{self.text}"
        between = self.sent[self.heard : start].decode()
        self.heard = start + len(text.encode())
        return between

    def hang_up(self):
        """Closes the terminal, and leaves a descriptor in its place for `__exit__` to close."""
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self.terminal)
