"""Sits at a pseudo-terminal as a user would: types, reads the screen, and closes the window."""

import contextlib
import fcntl
import os
import select
import subprocess
import termios

from support.project import wait_until

CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"


class Keyboard(contextlib.AbstractContextManager):
    """Starts a program as the leader of a new session, with a terminal of its own."""

    def __init__(self, arguments, cwd, env):
        self.fd, theirs = os.openpty()
        self.resize(50, 200)
        self.first_modes = self.modes
        self.unread = ""
        self.process = subprocess.Popen(
            arguments,
            cwd=cwd,
            env=env,
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __exit__(self, *error):
        self.hang_up()
        self.process.kill()
        self.process.wait()

    @property
    def modes(self):
        return termios.tcgetattr(self.fd)

    @property
    def foreground(self):
        """The process group that has the terminal."""
        return os.tcgetpgrp(self.fd)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.fd, (rows, columns))

    def press(self, keys):
        os.write(self.fd, keys.encode())

    def enter(self, line):
        self.press(line + "\n")

    def read(self):
        with contextlib.suppress(OSError):  # A terminal ends with EIO.
            while select.select([self.fd], [], [], 0)[0]:
                self.unread += os.read(self.fd, 65536).decode(errors="replace")
        return self.unread

    def expect(self, text):
        """Waits for `text`, and returns what was shown between the last such text and this one."""
        try:
            wait_until(lambda: text in self.read())
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.unread!r}") from None
        before, _, self.unread = self.unread.partition(text)
        return before

    def exit_code(self):
        wait_until(lambda: self.read() is not None and self.process.poll() is not None)
        return self.process.returncode

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None
