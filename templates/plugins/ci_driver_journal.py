"""What the plug-ins share: dealing tests to shards, and telling ci-driver what became of them.

The journal has a JSON object on each line, written at once, so that it survives a crash. Several
processes may add to it. Like the plug-ins, this runs on Python 3.7 and later.
"""

from __future__ import annotations

import heapq
import os
import re
from json import dumps, load
from typing import Iterable

SHARD, SHARDS = map(int, os.environ.get("CI_DRIVER_SHARD", "1/1").split("/"))
PLUGINS_FOLDER = os.path.dirname(os.path.abspath(__file__))
# The `write-keys` of the pytest recipe. Its dry run takes every test.
KEYS_TO_WRITE = os.environ.get("CI_DRIVER_PYTEST_KEYS", "")
# Only a narrowed run has this file. No variable says so, since a whole run might inherit one.
CHOICE_FILE = os.path.join(PLUGINS_FOLDER, "choice.json")
IS_NARROWED = not KEYS_TO_WRITE and os.path.exists(CHOICE_FILE)
# Only a stage with `reuse-tests` has this one, and never together with the other.
REUSE_FILE = os.path.join(PLUGINS_FOLDER, "reuse.json")
IS_REUSING = not KEYS_TO_WRITE and os.path.exists(REUSE_FILE)
# Only a shard of a job that has run before has this one. All shards of a run have the same.
DURATIONS_FILE = os.path.join(PLUGINS_FOLDER, "durations.json")
LONGEST_NAME = 4000  # In bytes.
# Read now, since a conftest.py or a lit configuration may change the directory.
START_FOLDER = os.getcwd()

_WORKSPACE = os.environ.get("GITHUB_WORKSPACE")
_CELL_FOLDER = re.compile(r"\.ci-driver/work/[^/]+")
# Opened now, since a test may change the directory or mock the file system.
_journal = open(os.path.join(PLUGINS_FOLDER, "journal.jsonl"), "ab", buffering=0)  # noqa: SIM115


def portable(text: str) -> str:
    """Leaves out of `text` the paths that differ between one shard and the next."""
    return _CELL_FOLDER.sub("<cell>", text.replace(_WORKSPACE, "") if _WORKSPACE else text)


def shown(name: str) -> str:
    """Gives a name from a JUnit report as ci-driver shows it: `clean_name` in src/results."""
    name = name.strip(" \t\r\n\f\v")
    if not name.isprintable():
        name = re.sub(r"(?s)\x1b\[[0-9;?]*.?|[\x00-\x08\x0b-\x1f]", "", name)
    encoded = name.encode(errors="replace")
    if len(encoded) > LONGEST_NAME:
        return encoded[: LONGEST_NAME - 3].decode(errors="ignore") + "..."
    return name


def weigh(tests: Iterable[tuple[str, str]]) -> dict[str, int]:
    """Adds up the usual milliseconds of each group's tests. It is 0 if none of them is known."""
    if not os.path.exists(DURATIONS_FILE):
        return {group: 0 for group, _ in tests}
    from hashlib import sha256

    with open(DURATIONS_FILE, encoding="utf-8") as file:
        durations = load(file)
    weights: dict[str, int] = {}
    for group, name in set(tests):
        key = sha256(shown(name).encode(errors="replace")).hexdigest()[:10]
        weights[group] = weights.get(group, 0) + durations.get(key, 0)
    return weights


def deal(tests: Iterable[tuple[str, str]], shard: int = SHARD, shards: int = SHARDS) -> set[str]:
    """Chooses this shard's groups. The order in which a tool found the tests makes no difference.

    Each test is given as the id of the group that it must stay with, and its name in the JUnit
    report. The longest group goes first, to the shard that has least so far. Those of unknown
    duration are then dealt round, from the lightest shard on.
    """
    if shard > shards:
        return set()
    weights = weigh(tests)
    loads = [(0, number) for number in range(1, shards + 1)]
    ours = set()
    for group in sorted(filter(weights.get, weights), key=lambda group: (-weights[group], group)):
        least, lightest = loads[0]
        heapq.heapreplace(loads, (least + weights[group], lightest))
        if lightest == shard:
            ours.add(group)
    turn = [number for _, number in sorted(loads)].index(shard)
    return ours.union(sorted(group for group in weights if not weights[group])[turn::shards])


def note_matched(entries: list[str]) -> None:
    """Records the names and patterns of a narrowed run that chose a test."""
    _write(matched=entries)


def note_collection(collected: Iterable[str], dealt: dict[str, str]) -> None:
    """Records the ids of all tests, and for each of this shard's, its name in the JUnit report."""
    _write(schema=1, collected=sorted(set(collected)), dealt=list(dealt.items()))


def note_reused(reused: dict[str, str]) -> None:
    """Records the id and name of each of this shard's tests whose earlier result stands."""
    _write(reused=list(reused.items()))


def note_start(name: str) -> None:
    _write(started=name)


def note_finish(name: str, outcome: str, seconds: float = 0, message: str = "") -> None:
    """Records an outcome: passed, failed, skipped or flaky."""
    _write(finished=name, outcome=outcome, seconds=seconds, message=message)


def note_other_failure() -> None:
    """Records that the tool counts a failure which is no test's, such as too little coverage."""
    _write(failed_otherwise=True)


def _write(**event: object) -> None:
    _journal.write((dumps(event, ensure_ascii=False) + "\n").encode(errors="replace"))
