"""Makes each test's key from the lines that it appends to the file CI_DRIVER_NOTES."""

from __future__ import annotations

import hashlib
import json
import os
import re
from os import close, ftruncate, read  # A test may mock the file system.
from os import open as open_file
from typing import Any, Iterable, NamedTuple

import ci_driver_journal as journal

# Skips by pytest-dependency say what became of another test, and nothing about this one.
FOR_ANOTHER_TEST = re.compile(r"Skipped: .* depends on ")
STRICT_XPASS = "[XPASS(strict)] "


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class NotesFile:
    """One file serves a process throughout, so that a server which a fixture starts has it too."""

    def __init__(self) -> None:
        self.path = os.path.join(journal.PLUGINS_FOLDER, f"notes-{os.getpid()}.txt")
        self.take()
        os.environ["CI_DRIVER_NOTES"] = self.path

    def take(self) -> list[str]:
        """Gives the lines that have been added since the last call."""
        file = open_file(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            text = b"".join(iter(lambda: read(file, 1 << 16), b""))
            if text:
                ftruncate(file, 0)
        finally:
            close(file)
        lines = journal.portable(text.decode(errors="surrogateescape")).split("\n")
        return [line for line in lines if line]


class Key(NamedTuple):
    text: str
    has_notes: bool  # Otherwise it stands for a skip alone.
    is_skip: bool


class Notes:
    """Keeps a test's own notes apart from those that it shares with others.

    A shared fixture is set up for whichever test comes first. Its notes join the key of each test
    that uses it, so that no key depends on which other tests run.
    """

    def __init__(self) -> None:
        self.file = NotesFile()
        self.of_collection: set[str] = set()
        self.of_fixtures: dict[object, set[str]] = {}  # Digests, with those of what each one uses.
        self.levels: list[list[str]] = [[]]  # The test's lines, then those of each open fixture.

    def gather(self) -> None:
        """Counts for all tests what has been noted so far."""
        self.of_collection.update(self.file.take())

    def restart(self) -> None:
        self.file.take()
        self.levels = [[]]

    def enter(self) -> None:
        self.levels[-1] += self.file.take()
        self.levels.append([])

    def leave(self) -> list[str]:
        return self.levels.pop() + self.file.take()

    def set_up(self, fixture: Any, lines: list[str], used: Iterable[object]) -> None:
        own = {digest(fixture.argname, lines)} if lines else set()
        self.of_fixtures[fixture] = own | self.of(used)

    def of(self, fixtures: Iterable[object]) -> set[str]:
        return {each for fixture in fixtures for each in self.of_fixtures.get(fixture, ())}

    def key(self, reports: list[Any], shared: set[str], is_noted: bool, values: str) -> Key | None:
        """Gives the key of the test that has just ended.

        `shared` has the digests of its fixtures, and `is_noted` tells whether it asked for one
        that noted. What collection and automatic fixtures note is no sign that a test notes all
        that it depends on, so that alone makes no key. `values` stands for its parameters, which
        may come from a covered file.
        """
        lines = self.levels[0] + self.file.take()
        endings = [ending for ending in map(ending_of, reports) if ending]
        if any(map(is_failure, reports)) or any(map(FOR_ANOTHER_TEST.match, endings)):
            return None
        has_notes, is_skipped = bool(lines) or is_noted, any(map(is_skip, reports))
        if not has_notes and not is_skipped:
            return None
        text = digest(lines, sorted(shared), sorted(self.of_collection), endings, values)
        return Key(f"notes:{text}", has_notes, is_skipped)


def is_strict_xpass(report: Any) -> bool:
    return isinstance(report.longrepr, str) and report.longrepr.startswith(STRICT_XPASS)


def is_failure(report: Any) -> bool:
    """A strict `xfail` that passes has reached its end, as it will when a dry run fakes a check."""
    return bool(report.failed) and not is_strict_xpass(report)


def is_skip(report: Any) -> bool:
    return bool(report.skipped) and (report.when == "setup" or not hasattr(report, "wasxfail"))


def ending_of(report: Any) -> str:
    """Says what excused a test, so that its result is not reused once the excuse is gone.

    It leaves out whether an expected failure came, which a dry run cannot know.
    """
    if hasattr(report, "wasxfail"):
        return journal.portable(f"xfail: {report.wasxfail}")
    if is_strict_xpass(report):
        return journal.portable(f"xfail: {report.longrepr[len(STRICT_XPASS) :]}")
    return journal.portable(skip_reason(report)) if report.skipped else ""


def skip_reason(report: Any) -> str:
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
