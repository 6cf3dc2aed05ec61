"""Leaves out the tests whose earlier results stand, in a stage with `reuse-tests`.

ci-driver lists them in reuse.json, beside this file. Only a run that has that file, as
`journal.IS_REUSING` tells, needs this module.
"""

from __future__ import annotations

import functools
import json
from typing import Any, Callable, Iterable, NamedTuple

import ci_driver_journal as journal


@functools.lru_cache(maxsize=None)
def orders() -> dict[str, Any]:
    """Gives the content of reuse.json."""
    with open(journal.REUSE_FILE, encoding="utf-8") as file:
        return dict(json.load(file))


class Share(NamedTuple):
    """What a shard does with the tests that its tool has found."""

    collected: list[str]  # The ids of all tests.
    dealt: dict[str, str]  # The names, by id, of this shard's tests that run.
    reused: dict[str, str]  # Those of this shard's tests that do not.
    running: set[str]  # The ids in `dealt`, and of what those need from other shards.

    def note(self) -> None:
        journal.note_collection(self.collected, self.dealt)
        journal.note_reused(self.reused)


def divide(
    names: dict[str, str],
    group_of: Callable[[str], str] = str,
    with_needs: Callable[[set[str]], Iterable[str]] = set,
) -> Share:
    """Finds this shard's share of the tests, given as their names in the JUnit report by id.

    Tests that ci-driver has given to no shard are dealt, and those with the same `group_of(id)`
    stay together. `with_needs` adds to some ids those of all the tests that they depend on.
    """
    mine, others, reusable = (set(orders()[key]) for key in ("mine", "others", "reused"))
    shown_names = {test: journal.shown(name) for test, name in names.items()}
    groups: dict[str, str] = {}  # By name, so that namesakes go together.
    for test, name in sorted(shown_names.items()):
        if name not in mine and name not in others:
            groups.setdefault(name, group_of(test))
    our_groups = journal.deal(
        ((group, name) for name, group in groups.items()), orders()["shard"], orders()["shards"]
    )
    mine.update(name for name, group in groups.items() if group in our_groups)

    ours = [test for test, name in shown_names.items() if name in mine]
    running: set[str] = set()
    wanted = mine - reusable
    while True:  # A needed test brings its namesakes, which may have needs of their own.
        tests = {test for test, name in shown_names.items() if name in wanted}
        if tests == running:
            break
        running = tests
        wanted.update(shown_names[test] for test in with_needs(set(tests)) if test in names)
    return Share(
        collected=list(names),
        dealt={test: names[test] for test in ours if test in running},
        reused={test: names[test] for test in ours if test not in running},
        running=running,
    )
