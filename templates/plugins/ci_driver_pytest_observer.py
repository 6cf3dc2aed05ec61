"""Follows pytest through collection, fixtures and tests, to tell what each test depends on."""

from __future__ import annotations

import collections
import os
from typing import Any, Callable, Generator, NamedTuple

import pytest
from ci_driver_choice import shown
from ci_driver_pytest_notes import Key, Notes, digest, ending_of

Wrapper = Generator[None, Any, None]


class Observation(NamedTuple):
    name: str
    key: Key | None
    fixtures: set[str]  # The shared ones that it used.


def fixture_id(fixture: Any) -> str:
    return f"{fixture.baseid}::{fixture.argname}"


def fixtures_of(request: Any) -> dict[str, Any]:
    """Gives by name the fixtures that a test has used so far."""
    return getattr(request, "_fixture_defs", {})


class Observer:
    """What the dry run and the real run have in common."""

    def __init__(
        self, config: pytest.Config, junit_name: Callable[[str], str], notes: Notes
    ) -> None:
        self.config = config
        self.junit_name = junit_name
        self.notes = notes
        self.process = os.getpid()
        self.name_counts: collections.Counter[str] = collections.Counter()
        self.skipped_modules: dict[str, str] = {}
        self.reports: list[Any] = []
        self.fixtures: dict[str, Any] = {}

    def record(self, observation: Observation) -> None:
        raise NotImplementedError

    def record_noting_teardown(self, fixture: str) -> None:
        """Hears that a shared fixture has noted something when its tests already had their keys."""

    def name_of(self, node: Any) -> str:
        return shown(self.junit_name(node.nodeid))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tells one of xdist's workers what its controller has noted."""
        self.notes.gather()
        node.workerinput["ci_driver_notes"] = sorted(self.notes.of_collection)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:  # The JUnit report has it as one test.
            self.skipped_modules[self.name_of(report)] = ending_of(report)

    def collected(self, items: list[pytest.Item]) -> None:
        """Takes all the tests, before any are left out."""
        self.name_counts.update(map(self.name_of, items))
        self.notes.gather()
        self.notes.of_collection.update(
            getattr(self.config, "workerinput", {}).get("ci_driver_notes", ())
        )
        for name, reason in self.skipped_modules.items():
            self.record(Observation(name, Key(f"notes:{digest(reason)}", False), set()))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if os.getpid() != self.process:  # With pytest-forked, a test shares nothing.
            yield
            return
        names, get = list(fixturedef.argnames), request.getfixturevalue

        def get_and_remember(argname: str) -> object:
            names.append(argname)
            return get(argname)

        def end_teardown() -> None:
            if self.notes.leave():
                self.record_noting_teardown(fixture_id(fixturedef))

        request.getfixturevalue = get_and_remember
        is_shared = request.scope != "function"
        if is_shared:
            fixturedef.addfinalizer(end_teardown)  # The last to be added is the first to run.
            self.notes.enter()
        yield
        lines = self.notes.leave() if is_shared else []
        self.notes.set_up(fixturedef, lines, map(fixtures_of(request).get, names))
        if is_shared:
            fixturedef.addfinalizer(self.notes.enter)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.notes.restart()
        self.reports, self.fixtures = [], {}
        outcome = yield
        if outcome.excinfo:
            return
        name, key = self.name_of(item), None
        if self.name_counts[name] == 1:
            asked = getattr(getattr(item, "_fixtureinfo", None), "argnames", ())
            is_noted = bool(self.notes.of(map(self.fixtures.get, asked)))
            key = self.notes.key(self.reports, self.notes.of(self.fixtures.values()), is_noted)
        shared = {fixture_id(each) for each in self.fixtures.values() if hasattr(each, "baseid")}
        self.record(Observation(name, key, shared))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> Wrapper:
        if self.reports:  # Only the last try counts.
            self.notes.restart()
            self.reports = []
        self.fixtures = fixtures_of(getattr(item, "_request", None))
        yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.name_counts:  # xdist's controller has no tests.
            self.reports.append(report)
