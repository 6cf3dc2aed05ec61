"""Matches the names and patterns of a narrowed run against the tests that a tool has found.

ci-driver writes them to choice.json, beside this file. A name is one that a report has shown. A
pattern is what the user typed: a name, the tool's own spelling of a test or of a group of tests,
or any of those with wildcards. Only a narrowed run imports this module.
"""

from __future__ import annotations

import bisect
import functools
import json
import os
import re
from typing import Callable, Container, Hashable, Iterable, Iterator

import ci_driver_journal as journal

MASKED_SECRET = "***"
# What may follow a group's spelling in the spelling of something inside it.
SEPARATORS = ("::", "/", ".")

FOLDER = journal.START_FOLDER
WORKSPACE = os.path.realpath(os.environ.get("GITHUB_WORKSPACE", FOLDER))


@functools.lru_cache(maxsize=None)
def spell_path(path: str) -> tuple[str, ...]:
    """Spells an absolute path as it is, from the stage's folder, and from the workspace."""
    return tuple({path, os.path.relpath(path, FOLDER), os.path.relpath(path, WORKSPACE)})


@functools.lru_cache(maxsize=None)
def spell_folders(folder: str) -> tuple[str, ...]:
    """Spells a folder, and each folder that it lies in."""
    parent = os.path.dirname(folder)
    return spell_path(folder) + (spell_folders(parent) if parent != folder else ())


def respell_path(text: str) -> list[str]:
    """Gives the plain forms of a spelling that starts with a path such as `./tests/`."""
    path, colons, rest = text.partition("::")
    if not path:
        return []
    forms = [os.path.normpath(path), *([os.path.realpath(path)] if os.path.isabs(path) else [])]
    return [form + colons + rest for form in forms]


def without_place(text: str) -> str:
    """Drops a last parenthesis, such as the ` (2 of 3)` that tells namesakes apart."""
    if text.endswith(")"):
        depth = 0
        for at in range(len(text) - 1, 1, -1):
            depth += {")": 1, "(": -1}.get(text[at], 0)
            if depth == 0:
                return text[: at - 1] if text[at - 1] == " " else text
    return text


class Wildcards:
    """Text with wildcards, matched in time proportional to its length times the name's."""

    def __init__(self, pieces: list[list[str]]) -> None:
        """Takes the text split at each `*`, and then at each `?`."""
        self.fixed_start = pieces[0][0]
        regex, *others = (".".join(map(re.escape, piece)) for piece in pieces)
        # The first place that a piece fits is the best. A lookahead is never tried a second time.
        for number, piece in enumerate(others[:-1]):
            regex += f"(?=(?P<p{number}>.*?{piece}))(?P=p{number})"
        if others:
            regex += ".*" + others[-1]
        self.matches = re.compile(regex, re.DOTALL).fullmatch

    def may_stand_for(self, spelling: str) -> bool:
        """Keeps `*gemm*` from choosing everything in /home/gemm, and `?` everything in `.`."""
        if spelling.startswith("/"):
            return self.fixed_start.startswith("/")
        return bool(spelling.strip("./"))


class Catalog:
    """The tests that a tool has found, by all that they may be called."""

    def __init__(self) -> None:
        self.by_name: dict[str, list[Hashable]] = {}
        self.by_spelling: dict[str, list[Hashable]] = {}
        self.by_group: dict[str, list[Hashable]] = {}

    def add(
        self, test: Hashable, name: str, spellings: Iterable[str], groups: Iterable[str] = ()
    ) -> None:
        """Takes a test's name in the JUnit report, and the spellings of it and of what holds it."""
        self.by_name.setdefault(journal.shown(name), []).append(test)
        for spelling in spellings:
            self.by_spelling.setdefault(spelling, []).append(test)
        for group in groups:
            self.by_group.setdefault(group, []).append(test)

    def find(self, text: str) -> list[Hashable]:
        return self.by_name.get(text) or self.by_spelling.get(text) or self.by_group.get(text, [])

    def search(self, wildcards: Wildcards) -> list[Hashable]:
        found = [tests for name, tests in self.by_name.items() if wildcards.matches(name)]
        for index in (self.by_spelling, self.by_group):
            found += [
                tests
                for spelling, tests in index.items()
                if wildcards.matches(spelling) and wildcards.may_stand_for(spelling)
            ]
        return [test for tests in found for test in tests]


class Entry:
    """One name or pattern, with the ways to read it in the order in which they are tried."""

    def __init__(self, text: str, is_pattern: bool, respell: Callable[[str], list[str]]) -> None:
        self.text = text
        self.is_pattern = is_pattern
        self.readings: dict[str, Wildcards | None] = {}
        for form in dict.fromkeys([text, without_place(text)]):
            for reading in (form, *respell(form)):
                self.readings[reading] = self._wildcards(reading)

    def _wildcards(self, reading: str) -> Wildcards | None:
        if self.is_pattern and ("*" in reading or "?" in reading):
            return Wildcards([piece.split("?") for piece in reading.split("*")])
        if MASKED_SECRET in reading:
            return Wildcards([[piece] for piece in reading.split(MASKED_SECRET)])
        return None

    def find(self, catalog: Catalog) -> list[Hashable]:
        for reading, wildcards in self.readings.items():
            tests = catalog.find(reading) or (wildcards and catalog.search(wildcards))
            if tests:
                return tests
        return []


class Choice:
    """All the names and patterns of this run, and which of them have chosen a test."""

    def __init__(self, respell: Callable[[str], list[str]] = lambda text: []) -> None:
        """`respell` gives other readings of an entry, for when it matches nothing as it is."""
        with open(journal.CHOICE_FILE, encoding="utf-8", errors="surrogateescape") as file:
            choice = json.load(file)
        if choice["schema"] != 1:
            raise ValueError(f"{journal.CHOICE_FILE} has the unknown schema {choice['schema']}")
        self.entries = [Entry(name, False, respell) for name in choice["names"]]
        self.entries += [Entry(pattern, True, respell) for pattern in choice["patterns"]]
        # Whether the tool has to deal its whole collection to the shards.
        self.deals = bool(choice["deals_patterns"] and choice["patterns"] and journal.SHARDS > 1)
        self.matched: set[str] = set()

        readings = [
            (reading, wildcards, entry.text)
            for entry in self.entries
            for reading, wildcards in entry.readings.items()
        ]
        self._readings = sorted((reading, text) for reading, _, text in readings)
        self._wildcards = [(wild, text) for _, wild, text in readings if wild]
        # Whether `reaching_into` can save the tool from looking at some of its tests.
        self.spares_collecting = not self.deals and all(w.fixed_start for w, _ in self._wildcards)

    def choose(self, catalog: Catalog, share: Container[Hashable]) -> set[Hashable]:
        """Gives the chosen tests. `share` is this shard's, and counts only if `deals` is true."""
        chosen: set[Hashable] = set()
        for entry in self.entries:
            tests = entry.find(catalog)
            if self.deals and entry.is_pattern:
                tests = [test for test in tests if test in share]
            if tests:
                self.matched.add(entry.text)
                chosen.update(tests)
        return chosen

    def naming(self, spellings: set[str], groups: set[str]) -> Iterator[str]:
        """Yields the entries that name a group whose tests are not known, or a test inside it.

        It takes the spellings of that group, and of those that hold it.
        """
        for spelling in spellings | groups:
            yield from self._between(spelling, spelling + "\0")
            for wild, text in self._wildcards:
                if wild.matches(spelling) and wild.may_stand_for(spelling):
                    yield text
        for spelling in spellings:
            for separator in SEPARATORS:
                yield from self._between(spelling + separator, spelling + separator + "\U0010ffff")

    def reaching_into(self, spellings: set[str], groups: set[str]) -> Iterator[str]:
        """Like `naming`, but also yields the entries whose wildcards may match a test inside."""
        for wild, text in self._wildcards:
            if any(spelling.startswith(wild.fixed_start) for spelling in spellings):
                yield text
        yield from self.naming(spellings, groups)

    def _between(self, first: str, end: str) -> Iterator[str]:
        """Yields the entries with a reading that sorts from `first` up to `end`."""
        start, stop = (bisect.bisect_left(self._readings, (limit,)) for limit in (first, end))
        return (self._readings[at][1] for at in range(start, stop))

    def note_matched(self) -> None:
        journal.note_matched(sorted(self.matched))
