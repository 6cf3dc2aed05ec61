"""Keeps lit to the tests, and its GoogleTest programs to the cases, that are not reused."""

from __future__ import annotations

import collections
import contextlib
import json
import os
from typing import Any, Hashable

from ci_driver_lit import is_piece, name_of, report_name
from ci_driver_lit_choice import find_programs, keep
from ci_driver_reuse import divide


def keep_the_rest(tests: list[Any]) -> list[Any]:
    """Gives this shard's tests that have to run, in lit's order."""
    found: dict[str, list[Hashable]] = collections.defaultdict(list)
    for test in tests:
        if not is_piece(test):
            found[name_of(test)].append(test)
    programs = find_programs(tests)
    program_of = {}
    for piece, program in programs.items():
        for case in program.cases:
            name = report_name(piece, program.reported_path(*case))
            found[name].append((program, *case))
            program_of[name] = name_of(piece)

    def journaled_as(name: str) -> str:
        """Only a program is seen to start and finish, and not its cases."""
        return program_of.get(name, name)

    share = divide({name: name for name in found}, journaled_as)
    share._replace(dealt={name: journaled_as(name) for name in share.dealt}).note()
    return keep(tests, programs, {test for name in share.running for test in found[name]})


def disown_passes(failed: Any) -> None:
    """Drops the cases of a piece that failed as a whole, as on a leak, so that none is reused.

    lit then reports the piece alone, as it does after a crash.
    """
    if is_piece(failed):
        with contextlib.suppress(OSError, ValueError):
            with open(failed.gtest_json_file, encoding="utf-8") as file:
                suites = json.load(file)["testsuites"]
            if not any("failures" in case for suite in suites for case in suite["testsuite"]):
                os.remove(failed.gtest_json_file)
