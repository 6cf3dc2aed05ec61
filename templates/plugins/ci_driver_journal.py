"""What the plug-ins share: dealing tests to shards, and telling ci-driver what became of them.

The journal has a JSON object on each line, written at once, so that it survives a crash. Several
processes may add to it. Like the plug-ins, this runs on Python 3.7 and later.
"""

from __future__ import annotations

import os
import re
from json import dumps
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
# Read now, since a conftest.py or a lit configuration may change the directory.
START_FOLDER = os.getcwd()

_WORKSPACE = os.environ.get("GITHUB_WORKSPACE")
_CELL_FOLDER = re.compile(r"\.ci-driver/work/[^/]+")
# Opened now, since a test may change the directory or mock the file system.
_journal = open(os.path.join(PLUGINS_FOLDER, "journal.jsonl"), "ab", buffering=0)  # noqa: SIM115


def portable(text: str) -> str:
    """Leaves out of `text` the paths that differ between one shard and the next."""
    return _CELL_FOLDER.sub("<cell>", text.replace(_WORKSPACE, "") if _WORKSPACE else text)


def deal(ids: Iterable[str], shard: int = SHARD, shards: int = SHARDS) -> set[str]:
    """Chooses this shard's ids. The order in which a tool found them makes no difference."""
    return set(sorted(set(ids))[shard - 1 :: shards]) if shard <= shards else set()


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


def _write(**event: object) -> None:
    _journal.write((dumps(event, ensure_ascii=False) + "\n").encode(errors="replace"))
