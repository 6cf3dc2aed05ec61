"""Keeps lit to the chosen tests, and its GoogleTest programs to their chosen cases."""

from __future__ import annotations

import collections
import copy
import os
import re
import subprocess
from typing import Any, Container, Hashable, Iterator, Sequence

import ci_driver_choice as choices
import ci_driver_journal as journal
from ci_driver_lit import is_piece, name_of, report_name

# Linux takes no variable of more than 128 KiB.
LONGEST_FILTER = 100_000
# What lit puts after the path of a GoogleTest program that fails to list its cases.
UNLISTED = "failed_to_discover_tests_from_gtest"


def respell(text: str) -> list[str]:
    """Also reads the name of a piece of a GoogleTest program, which crashed, as the program's."""
    return [*choices.respell_path(text), re.sub(r"/\d+(::|/)\d+$", "", text)]


def full_name(test: Any, path: Sequence[str]) -> str:
    return f"{test.suite.config.name} :: {'/'.join(path)}"


def spell(test: Any, path: Sequence[str]) -> set[str]:
    """Spells a path in the suite of `test`: as lit prints it, in the sources, and in the build."""
    spellings = {full_name(test, path)}
    for root in {test.suite.source_root, test.suite.exec_root}:
        spellings.update(choices.spell_path(os.path.abspath(os.path.join(root, *path))))
    return spellings


def classname(test: Any, path: Sequence[str]) -> str:
    """Gives the class name that the report has for the tests in `path`."""
    return journal.shown(report_name(test, [*path, "_"])[: -len("::_")])


class Folders:
    """Spells a folder of a suite, and each folder that it lies in."""

    def __init__(self) -> None:
        self.known: dict[tuple[Any, tuple[str, ...]], set[str]] = {}

    def spell(self, test: Any, path: tuple[str, ...]) -> set[str]:
        key = test.suite, path
        if key not in self.known:
            if path:
                outer = self.spell(test, path[:-1])
                self.known[key] = {*outer, *spell(test, path), classname(test, path)}
            else:
                roots = map(os.path.abspath, (test.suite.source_root, test.suite.exec_root))
                self.known[key] = {form for root in roots for form in choices.spell_folders(root)}
        return self.known[key]


class Program:
    """A GoogleTest program. lit runs it in pieces, and learns the names of its cases afterwards."""

    def __init__(self, pieces: list[Any]) -> None:
        self.pieces = pieces
        path = tuple(pieces[0].path_in_suite)
        self.is_cut = all(part.isdigit() for part in path[-2:])
        self.path = path[:-2] if self.is_cut else path
        self.cases = list(self.list_cases())

    def list_cases(self) -> Iterator[tuple[str, str]]:
        """Yields the suite and the name of each case that a whole run would have."""
        piece = self.pieces[0]
        command = piece.config.test_format.prepareCmd([piece.file_path, "--gtest_list_tests"])
        listing = subprocess.check_output(command, env=piece.config.environment)
        suite = ""
        for line in listing.decode(errors="replace").splitlines():
            word = line.partition("  # ")[0].strip()
            if not line.startswith("  "):
                suite = word[:-1]
            elif not re.search("(^|/)DISABLED_", f"{suite}/{word}"):
                yield suite, word

    def reported_path(self, suite: str, case: str) -> tuple[str, ...]:
        return (*self.pieces[0].path_in_suite[:-2], suite, case)  # Even if the program is not cut.

    def add_to(self, catalog: choices.Catalog, folders: Folders) -> None:
        piece = self.pieces[0]
        for suite, case in self.cases:
            reported = self.reported_path(suite, case)
            catalog.add(
                (self, suite, case),
                report_name(piece, reported),
                {full_name(piece, reported), f"{suite}.{case}"},
                {name_of(piece), *folders.spell(piece, (*self.path, suite))},
            )

    def pieces_for(self, chosen: Container[Hashable]) -> list[Any]:
        """Cuts the program anew, so that its pieces run just the chosen cases."""
        cases = [f"{suite}.{case}" for suite, case in self.cases if (self, suite, case) in chosen]
        if not cases:
            return []
        if len(cases) == len(self.cases):
            return self.pieces
        most = max(1, LONGEST_FILTER // max(len(case.encode()) + 1 for case in cases))
        count = max(min(len(self.pieces), len(cases)), -(-len(cases) // most))
        return [self.new_piece(number, cases[number::count]) for number in range(count)]

    def new_piece(self, number: int, cases: list[str]) -> Any:
        piece = copy.copy(self.pieces[0])
        piece.config = copy.copy(piece.config)
        piece.config.environment = {**piece.config.environment, "GTEST_FILTER": ":".join(cases)}
        piece.gtest_json_file = re.sub(r"\.json$", f"-{number}.json", piece.gtest_json_file)
        if self.is_cut:
            piece.path_in_suite = (*self.path, "0", "1")  # lit reads it as the only piece of one.
        return piece


def find_programs(tests: list[Any]) -> dict[Any, Program]:
    """Gives the GoogleTest programs among `tests`, by their first pieces."""
    pieces = collections.defaultdict(list)
    for test in filter(is_piece, tests):
        pieces[test.suite, test.file_path].append(test)
    return {group[0]: Program(group) for group in pieces.values()}


def keep(tests: list[Any], programs: dict[Any, Program], chosen: Container[Hashable]) -> list[Any]:
    """Gives the chosen tests, and pieces for the chosen cases, in lit's order."""
    kept = []
    for test in tests:
        if test in programs:
            kept += programs[test].pieces_for(chosen)
        elif test in chosen:
            kept.append(test)
    return kept


def choose(tests: list[Any], share: Container[str]) -> list[Any]:
    """Gives the tests to run, in lit's order. `share` has the names of this shard's tests."""
    choice, catalog, folders = choices.Choice(respell), choices.Catalog(), Folders()
    unlisted = set()
    for test in tests:
        path = tuple(test.path_in_suite)
        if is_piece(test):
            continue
        groups = folders.spell(test, path[:-1])
        catalog.add(test, name_of(test), spell(test, path), groups)
        if path[-1] == UNLISTED:  # Its failure stands for the cases that were chosen.
            spellings = {*spell(test, path[:-1]), classname(test, path[:-1])}
            for entry in choice.reaching_into(spellings, set()):
                choice.matched.add(entry)
                unlisted.add(test)
    programs = find_programs(tests)
    ours: set[Hashable] = {test for test in tests if name_of(test) in share}
    for first_piece, program in programs.items():
        program.add_to(catalog, folders)
        if first_piece in ours:
            ours.update((program, *case) for case in program.cases)

    chosen = choice.choose(catalog, ours) | unlisted
    choice.note_matched()
    return keep(tests, programs, chosen)
