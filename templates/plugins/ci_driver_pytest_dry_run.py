"""The dry run of `write-keys`, which runs the tests only for their keys.

Each process appends what it learns to dry-run.jsonl, and the first one makes the keys file of that.
If a test ends that process, the recipe starts another, which goes on with the next test.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from typing import Any, Callable, Iterator

import ci_driver_journal as journal
import pytest
from ci_driver_pytest_notes import Notes
from ci_driver_pytest_observer import Observation, Observer, Wrapper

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


class DryRun(Observer):
    def __init__(
        self, config: pytest.Config, junit_name: Callable[[str], str], notes: Notes
    ) -> None:
        super().__init__(config, junit_name, notes)
        self.events = open(EVENTS_FILE, "ab", buffering=0)  # noqa: SIM115
        self.is_worker = hasattr(config, "workerinput")
        self.has_started = False
        self.has_collection_errors = False
        # A test that fails has no key, and that is all.
        vars(config.option).update(maxfail=0, reruns=0, maxworkerrestart=str(sys.maxsize))

    def write(self, **event: object) -> None:
        self.events.write(json.dumps(event).encode() + b"\n")

    def record(self, observation: Observation) -> None:
        name, key, fixtures = observation
        if key:
            self.write(test=name, key=key.text, fixtures=sorted(fixtures))

    def record_noting_teardown(self, fixture: str) -> None:
        self.write(noting_teardown=fixture)

    def pytest_sessionstart(self) -> None:
        coverage = self.config.pluginmanager.getplugin("_cov")
        if coverage:
            coverage.options.cov_fail_under = 0

    def pytest_collectreport(self, report: Any) -> None:
        super().pytest_collectreport(report)
        self.has_collection_errors |= report.failed

    def choose(self, items: list[pytest.Item]) -> set[str]:
        """Gives the node ids of the tests that no earlier process has started."""
        self.write(collected=[*self.name_counts, *self.skipped_modules])
        started = set() if self.is_worker else {event.get("started") for event in read_events()}
        return {item.nodeid for item in items if self.name_of(item) not in started}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        if not self.is_worker and not self.has_started:
            open(UNFINISHED_FILE, "w").close()
        self.has_started = True
        self.write(started=self.name_of(item))
        yield from super().pytest_runtest_protocol(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.is_worker:
            return
        with contextlib.suppress(FileNotFoundError):
            os.remove(UNFINISHED_FILE)
        if session.exitstatus not in FINISHED:
            return
        lines = None if self.has_collection_errors else self.keys()
        if lines is None:
            print("\nci-driver: the dry run did not reach every test", file=sys.stderr)
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        else:
            write_atomically(os.path.join(journal.START_FOLDER, journal.KEYS_TO_WRITE), lines)
            session.exitstatus = pytest.ExitCode.OK

    def keys(self) -> list[dict[str, Any]] | None:
        """Gives the lines of the keys file, unless the run was cut short."""
        names: set[str] | None = None
        started, noting_teardowns, keyed = set(), set(), {}
        for event in read_events():
            if "collected" in event:
                names = {*(names or ()), *event["collected"]}
            elif "started" in event:
                started.add(event["started"])
            elif "noting_teardown" in event:
                noting_teardowns.add(event["noting_teardown"])
            else:
                keyed[event["test"]] = event
        if names is None or names - started - set(keyed):
            return None
        return [
            {"test": name, "key": keyed[name]["key"]}
            if name in keyed and noting_teardowns.isdisjoint(keyed[name]["fixtures"])
            else {"test": name}
            for name in sorted(names)
        ]
