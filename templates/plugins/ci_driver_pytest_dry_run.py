"""The dry run of `write-keys`, which runs the tests only for their keys.

Each process appends what it learns to dry-run.jsonl, and the first one makes the keys file of that.
If a test ends that process, the recipe starts another, which goes on with the next test.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from typing import Any, Callable, Iterable, Iterator

import ci_driver_journal as journal
import pytest
from ci_driver_choice import WORKSPACE
from ci_driver_pytest_calls import Table, by_file, entries_of
from ci_driver_pytest_observer import Observation, Observer, Wrapper
from ci_driver_tracer_files import UNSEEN, Entry, project_files

EVENTS_FILE = os.path.join(journal.PLUGINS_FOLDER, "dry-run.jsonl")
# Tells the recipe that pytest has died after starting a test.
UNFINISHED_FILE = os.path.join(journal.PLUGINS_FOLDER, "dry-run.unfinished")
FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


def read_events() -> Iterator[dict[str, Any]]:
    with open(EVENTS_FILE, "rb") as file:
        yield from map(json.loads, file)


def write_atomically(path: str, lines: list[dict[str, Any]]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{os.getpid()}.partial"
    with open(partial, "w", encoding="utf-8", errors="replace") as file:
        file.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    os.replace(partial, path)


def make_keys() -> list[dict[str, Any]] | None:
    """Gives the lines of the keys file, unless the run was cut short."""
    names: set[str] | None = None
    reached: set[str] = set()
    noting_teardowns: set[str] = set()
    shared: set[Entry] = set()
    called: set[Entry] = set()
    for event in read_events():
        if "collected" in event:
            names = {*(names or ()), *event["collected"]}
        elif "noting_teardown" in event:
            noting_teardowns.add(event["noting_teardown"])
        elif "shared" in event:
            shared |= entries_of(event["shared"])
        else:
            reached.add(event.get("started") or event["test"])
            called |= entries_of(event.get("calls", {}))
    if names is None or names - reached:
        return None

    table = Table(shared | called)
    lines: dict[str, dict[str, Any]] = {name: {"test": name} for name in sorted(names)}
    for event in read_events():
        if "key" in event and noting_teardowns.isdisjoint(event["fixtures"]):
            # Which test ran the shared functions depends on the order of the tests.
            calls = table.pack(entries_of(event["calls"]) - shared)
            lines[event["test"]].update(key=event["key"], calls=calls)
    if names:
        lines[min(names)].update(functions=by_file(table.places), shared=table.pack(shared))
    return list(lines.values())


class DryRun(Observer):
    def __init__(self) -> None:
        self.events = open(EVENTS_FILE, "ab", buffering=0)  # noqa: SIM115
        self.files = project_files(WORKSPACE, time.time())
        self.has_started = False
        self.has_collection_errors = False
        super().__init__(self.files)

    def attach(self, config: pytest.Config, junit_name: Callable[[str], str]) -> None:
        super().attach(config, junit_name)
        self.is_worker = hasattr(config, "workerinput")
        # A test that fails has no key, and that is all.
        vars(config.option).update(maxfail=0, reruns=0, maxworkerrestart=str(sys.maxsize))

    def write(self, **event: object) -> None:
        self.events.write(json.dumps(event).encode() + b"\n")

    def record(self, observation: Observation) -> None:
        name, _, key, fixtures, entries = observation
        self.write_shared()
        if key:
            self.write(
                test=name, key=key.text, fixtures=sorted(fixtures), calls=self.calls(entries)
            )

    def write_shared(self) -> None:
        assert self.tracer
        self.tracer.modules.clear()
        calls = self.calls(self.tracer.take_shared())
        if calls:
            self.write(shared=calls)

    def calls(self, entries: Iterable[Entry]) -> dict[str, list[int]]:
        return by_file({(self.files.label(path), line) for path, line in entries if line != UNSEEN})

    def record_noting_teardown(self, fixture: str) -> None:
        self.write(noting_teardown=fixture)

    def pytest_sessionstart(self) -> None:
        self.waive_coverage_limit()

    def pytest_collectreport(self, report: Any) -> None:
        self.has_collection_errors |= report.failed

    def collected(self, items: list[pytest.Item]) -> None:
        super().collected(items)
        self.write(collected=[*self.name_counts, *self.skipped_modules])

    def already_run(self, items: list[pytest.Item]) -> set[str]:
        started = set() if self.is_worker else {event.get("started") for event in read_events()}
        return {item.nodeid for item in items if self.name_of(item) in started}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        if not self.is_worker and not self.has_started:
            open(UNFINISHED_FILE, "w").close()
        self.has_started = True
        self.write(started=self.name_of(item))
        yield from super().pytest_runtest_protocol(item)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.write_shared()
        if self.is_worker:
            return
        with contextlib.suppress(FileNotFoundError):
            os.remove(UNFINISHED_FILE)
        if session.exitstatus not in FINISHED:
            return
        lines = None if self.has_collection_errors else make_keys()
        if lines is None:
            print("\nci-driver: the dry run did not reach every test", file=sys.stderr)
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        else:
            write_atomically(os.path.join(journal.START_FOLDER, journal.KEYS_TO_WRITE), lines)
            session.exitstatus = pytest.ExitCode.OK
