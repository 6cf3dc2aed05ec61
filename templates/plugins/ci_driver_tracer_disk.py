"""Follows the files that one test leaves for another, as a cache on disk does.

A test that reads such a file depends on all that its writer ran. xdist's workers tell each other
of theirs through a folder: a log has each write at once, and a writer's trace follows as it ends.
"""

from __future__ import annotations

import bisect
import json
import os
import re
import sys
from io import FileIO  # A test may mock the file system, and the time.
from os import stat
from stat import S_ISREG
from time import CLOCK_REALTIME, clock_gettime_ns
from types import CodeType, FrameType

from ci_driver_tracer_files import BLIND, Entry, Files, read, real_path

# What a process does with a file that need not be watched. These take the place of an entry's line.
OPENED = -3
OPENED_BY_CACHE = -4
CHANGED = -5
REPLACED = -6
ACCESSES = (OPENED, OPENED_BY_CACHE, CHANGED, REPLACED)

PLUGINS_FOLDER = os.path.dirname(os.path.abspath(__file__))
NOT_LEFT_BY_TESTS = ("/proc/", "/sys/", f"{PLUGINS_FOLDER}/", f"{os.path.dirname(os.__file__)}/")
SYSTEM_FOLDERS = ("/etc/", "/usr/", "/lib/", f"{sys.prefix}/lib/")
CACHE_NAME = re.compile(r"cache|memoi[sz]e", re.IGNORECASE)
LOOKS_FOR_FILE = {"exists", "is_file", "isfile", "FileNotFoundError"}
WRITES_FILE = {"write", "write_bytes", "write_text", "dump", "save", "savez", "tofile", "rename"}
CALLERS_JUDGED = 2  # A cache may leave the reading to a helper.
SHARED = ""  # The writer in collection and in shared fixtures, whose code counts for all anyway.


def now() -> int:
    return clock_gettime_ns(CLOCK_REALTIME)


def may_be_left(path: str) -> bool:
    is_pythons = "/__pycache__" in path or "/site-packages/" in path or path.endswith(".pyc")
    return not is_pythons and not path.startswith(NOT_LEFT_BY_TESTS)


def is_disk_cache(code: CodeType) -> bool:
    module = os.path.basename(code.co_filename)
    names = (name for name in (code.co_name, module) if not name.startswith("test"))
    if any(map(CACHE_NAME.search, names)):
        return True
    return not (LOOKS_FOR_FILE.isdisjoint(code.co_names) or WRITES_FILE.isdisjoint(code.co_names))


def is_opened_by_cache(path: str, frame: FrameType | None, files: Files) -> bool:
    """Whether the project's code takes a file from a cache that an earlier run may have filled."""
    inside = path[len(files.workspace) :] if path.startswith(files.workspace) else None
    is_given = path.startswith(SYSTEM_FOLDERS) if inside is None else not CACHE_NAME.search(inside)
    if is_given or path.endswith(".py"):
        return False
    callers: list[CodeType] = []
    while frame and frame.f_code.co_name != "<module>" and len(callers) < CALLERS_JUDGED:
        if files.is_own_code(frame.f_code.co_filename):
            callers.append(frame.f_code)
        frame = frame.f_back
    return any(map(is_disk_cache, callers))


class Disk:
    def __init__(self) -> None:
        self.folder = os.path.join(PLUGINS_FOLDER, "writers")
        os.makedirs(self.folder, exist_ok=True)
        self.log = FileIO(os.path.join(self.folder, "log.jsonl"), "a")
        self.log_to_read = FileIO(self.log.name)
        self.unfinished_line = b""
        self.writers: dict[str, set[str]] = {}  # Of each file or folder.
        self.test = SHARED
        self.has_written = False
        self.run_start = self.test_start = now()
        # When tests' own code began and ceased to run, in turn. Shared fixtures ran in between.
        self.turns: list[int] = []

    def begin(self) -> None:
        self.test_start = now()
        self.test, self.has_written = f"{os.getpid()}-{self.test_start}", False
        if not self.turns:
            self.turn()

    def turn(self) -> None:
        self.turns.append(now())

    def end(self, entries: set[Entry]) -> None:
        if self.has_written:
            with FileIO(os.path.join(self.folder, self.test), "w") as file:
                file.write(json.dumps([now(), list(entries)]).encode())
        self.test = SHARED

    def wrote(self, path: str, replaces: bool, is_shared: bool = False) -> None:
        self.has_written |= not is_shared
        line = [real_path(path), SHARED if is_shared else self.test, replaces]
        self.log.write(json.dumps(line).encode() + b"\n")

    def behind(self, path: str, is_cache: bool) -> set[Entry]:
        """Gives what other tests have run to make a file, or BLIND if that cannot be known."""
        try:
            status = stat(path)
        except (OSError, ValueError):
            return set()
        if not S_ISREG(status.st_mode) or not status.st_size:
            return set()
        changed, writers = status.st_ctime_ns, self.writers_of(real_path(path))
        entries: set[Entry] = set()
        is_explained = bool(writers & {self.test, SHARED})
        for writer in writers - {self.test, SHARED}:
            try:
                ended, trace = json.loads(read(os.path.join(self.folder, writer)) or b"")
            except ValueError:  # It still runs, or has crashed.
                return {BLIND}
            entries.update(map(tuple, trace))
            is_explained |= changed <= ended
        if is_explained:
            return entries
        # Python has not written it in this run, so only its time tells where it came from.
        if changed < self.run_start:
            return {BLIND} if is_cache else entries
        if bisect.bisect(self.turns, changed) % 2 == 0:
            return entries
        if changed < self.test_start:
            return {BLIND}
        self.wrote(path, replaces=False)
        return entries

    def writers_of(self, path: str) -> set[str]:
        """Gives those who wrote a file, or else the test that made the nearest folder around it."""
        *lines, self.unfinished_line = (self.unfinished_line + self.log_to_read.readall()).split(
            b"\n"
        )
        for written, writer, replaces in map(json.loads, lines):
            self.writers[written] = {writer, *(() if replaces else self.writers.get(written, ()))}
        if path in self.writers:
            return self.writers[path]
        while path and path not in self.writers:
            path = path.rpartition("/")[0]
        return self.writers.get(path, set()) - {SHARED}
