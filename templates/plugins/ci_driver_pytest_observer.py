"""Follows pytest through collection, fixtures and tests, to tell what each test depends on."""

from __future__ import annotations

import collections
import inspect
import os
from types import CodeType
from typing import Any, Callable, Generator, NamedTuple

import ci_driver_journal as journal
import pytest
from ci_driver_pytest_notes import Key, Notes, digest, ending_of
from ci_driver_pytest_values import describe, parameters_of
from ci_driver_tracer_children import Spool
from ci_driver_tracer_files import Entry, Files
from ci_driver_tracer_tests import TestTracer

Wrapper = Generator[None, Any, None]


class Observation(NamedTuple):
    name: str
    node: Any  # A test, or a module that was skipped whole.
    key: Key | None
    fixtures: set[str]
    entries: set[Entry]  # What it used of the watched files.


def fixture_id(fixture: Any) -> str:
    return f"{fixture.baseid}::{fixture.argname}"


def fixtures_of(request: Any) -> dict[str, Any]:
    """Gives by name the fixtures that a test has used so far."""
    return getattr(request, "_fixture_defs", {})


def code_of(item: Any) -> CodeType | None:
    code = getattr(inspect.unwrap(getattr(item, "function", len)), "__code__", None)
    return code if isinstance(code, CodeType) else None


class Observer:
    """What the dry run and the real run have in common.

    It starts as the plug-in is imported, since other plug-ins and conftest.py come before any hook.
    """

    def __init__(self, files: Files | None) -> None:
        self.notes = Notes()
        spool = Spool(os.path.join(journal.PLUGINS_FOLDER, f"tracer-{os.getpid()}"))
        self.tracer = TestTracer(files, spool, self.is_traced) if files else None
        self.process = os.getpid()
        self.name_counts: collections.Counter[str] = collections.Counter()
        self.skipped_modules: dict[str, tuple[Any, str]] = {}
        self.values: dict[str, str] = {}  # A digest of each test's parameters, by node id.
        self.reports: list[Any] = []
        self.fixtures: dict[str, Any] = {}

    def attach(self, config: pytest.Config, junit_name: Callable[[str], str]) -> None:
        self.config = config
        self.junit_name = junit_name
        config.pluginmanager.register(self)

    def record(self, observation: Observation) -> None:
        raise NotImplementedError

    def record_noting_teardown(self, fixture: str) -> None:
        """Hears that a shared fixture has noted something when its tests already had their keys."""

    def is_traced(self, path: str) -> bool:
        """Whether `traces` has a watched file. A dry run cannot know."""
        return False

    def waive_coverage_limit(self) -> None:
        coverage = self.config.pluginmanager.getplugin("_cov")
        if coverage:
            coverage.options.cov_fail_under = 0

    def already_run(self, items: list[pytest.Item]) -> set[str]:
        """Gives the node ids of the tests that an earlier process has started."""
        return set()

    def name_of(self, node: Any) -> str:
        return journal.shown(self.junit_name(node.nodeid))

    def pytest_unconfigure(self) -> None:
        if self.tracer:
            self.tracer.collector.stop()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        if self.tracer:  # Each worker has a tracer of its own.
            self.tracer.leave_children_alone()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tells one of xdist's workers what its controller has noted."""
        self.notes.gather()
        node.workerinput["ci_driver_notes"] = sorted(self.notes.of_collection)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        if not outcome.excinfo and outcome.get_result().skipped:  # The report has it as one test.
            reason = ending_of(outcome.get_result())
            self.skipped_modules[self.name_of(collector)] = (collector, reason)

    def collected(self, items: list[pytest.Item]) -> None:
        """Takes all the tests, before any are left out."""
        self.name_counts.update(map(self.name_of, items))
        # Now, since a test may change a value that others have too.
        self.values = {item.nodeid: digest(describe(parameters_of(item))) for item in items}
        self.notes.gather()
        self.notes.of_collection.update(
            getattr(self.config, "workerinput", {}).get("ci_driver_notes", ())
        )
        for name, (module, reason) in self.skipped_modules.items():
            key = Key(f"notes:{digest(reason)}", has_notes=False, is_skip=True)
            self.record(Observation(name, module, key, set(), set()))

    def enter_shared_fixture(self) -> None:
        self.notes.enter()
        if self.tracer:
            self.tracer.enter_fixture()

    def leave_shared_fixture(self) -> list[str]:
        """Gives its notes."""
        if self.tracer:
            self.tracer.leave_fixture()
        return self.notes.leave()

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
            if self.leave_shared_fixture():
                self.record_noting_teardown(fixture_id(fixturedef))

        request.getfixturevalue = get_and_remember
        is_shared = request.scope != "function"
        if is_shared:
            fixturedef.addfinalizer(end_teardown)  # The last to be added is the first to run.
            self.enter_shared_fixture()
        yield
        lines = self.leave_shared_fixture() if is_shared else []
        self.notes.set_up(fixturedef, lines, map(fixtures_of(request).get, names))
        if is_shared:
            fixturedef.addfinalizer(self.enter_shared_fixture)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.notes.restart()
        self.reports, self.fixtures = [], {}
        if self.tracer:
            self.tracer.begin(code_of(item))
        outcome = yield
        entries = self.tracer.end() if self.tracer else set()
        if outcome.excinfo:
            return
        name, key = self.name_of(item), None
        if self.name_counts[name] == 1:
            asked = getattr(getattr(item, "_fixtureinfo", None), "argnames", ())
            is_noted = bool(self.notes.of(map(self.fixtures.get, asked)))
            shared = self.notes.of(self.fixtures.values())
            key = self.notes.key(self.reports, shared, is_noted, self.values.get(item.nodeid, ""))
        used = {fixture_id(each) for each in self.fixtures.values() if hasattr(each, "baseid")}
        self.record(Observation(name, item, key, used, entries))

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
