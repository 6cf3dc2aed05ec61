"""The `pytest` recipe's plug-in: keeps the tests that are to run here, and journals each one.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import collections
import contextlib
import os
import pathlib
import re
from typing import TYPE_CHECKING, Any, Callable, Generator, Hashable

import ci_driver_journal as journal
import pytest
from ci_driver_pytest_values import describe, parameters_of

if TYPE_CHECKING:
    from ci_driver_pytest_choice import Narrower
    from ci_driver_pytest_observer import Observer
    from ci_driver_reuse import Share

TESTS_FAILED, NO_TESTS_COLLECTED = 1, 5
PHASES = ("setup", "call", "teardown")
# The options by which pytest leaves out tests for what became of them in an earlier run.
BY_EARLIER_RUNS = ("lf", "failedfirst", "stepwise", "stepwise_skip", "stepwise_reset")
# Set for the tests, so that a pytest which one of them runs is left alone.
INSIDE_TEST = "CI_DRIVER_INSIDE_PYTEST"


def start_observer() -> Observer | None:
    """Starts to follow what tests note and run, if the stage is about their reuse."""
    if os.environ.get(INSIDE_TEST) == __file__:
        return None
    if journal.IS_REUSING:
        from ci_driver_pytest_traces import RealRun

        return RealRun()
    if journal.KEYS_TO_WRITE:
        from ci_driver_pytest_dry_run import DryRun

        return DryRun()
    return None


_observer = start_observer()


def identify(item: pytest.Item) -> str:
    """Gives a test's node id, with values in place of positions, as in `test_gemm[shape3]`.

    A position means another value in another process, if the values come from a set or a folder.
    """
    function, bracket, parameters = journal.portable(item.nodeid).partition("[")
    for name, value in parameters_of(item).items():
        position = re.search(rf"(?<![^-]){re.escape(name)}\d+(?=[-\]])", parameters)
        if position:
            start, end = position.span()
            parameters = f"{parameters[:start]}<{describe(value)}>{parameters[end:]}"
    return function + bracket + parameters


def identify_all(items: list[pytest.Item]) -> dict[str, str]:
    """Maps each node id to an id that no other test has."""
    seen: collections.Counter[str] = collections.Counter()
    ids = {}
    for nodeid, item in sorted({item.nodeid: item for item in items}.items()):
        identity = identify(item)
        seen[identity] += 1
        ids[nodeid] = identity if seen[identity] == 1 else f"{identity} #{seen[identity]}"
    return ids


def group(items: list[pytest.Item], ids: dict[str, str]) -> dict[str, str]:
    """Maps each node id to a key that it has in common with the tests that must share its shard.

    pytest-dependency skips a test in a shard without the one that it depends on. So a module that
    has its mark stays whole, and all such modules stay together if one looks beyond itself.
    """
    modules = {item.nodeid: journal.portable(item.nodeid.partition("::")[0]) for item in items}
    marks = [
        (modules[item.nodeid], mark)
        for item in items
        for mark in item.iter_markers()
        if mark.name == "dependency"
    ]
    groups = {module: module for module, _ in marks}
    if any(mark.kwargs.get("scope") in ("package", "session") for _, mark in marks):
        groups = dict.fromkeys(groups, min(groups))
    return {nodeid: groups.get(module, ids[nodeid]) for nodeid, module in modules.items()}


def deal(items: list[pytest.Item], ids: dict[str, str], name_of: Callable[[str], str]) -> set[str]:
    """Chooses this shard's node ids."""
    keys = group(items, ids)
    ours = journal.deal((key, name_of(nodeid)) for nodeid, key in keys.items())
    return {nodeid for nodeid, key in keys.items() if key in ours}


def divide(items: list[pytest.Item], ids: dict[str, str], name_of: Callable[[str], str]) -> Share:
    """Finds which tests this shard runs, and which it reuses."""
    import ci_driver_reuse as reuse
    from ci_driver_pytest_choice import add_dependencies, asks_for_dependencies

    nodeids = {identity: nodeid for nodeid, identity in ids.items()}
    keys = group(items, ids)
    askers = {item.nodeid for item in items if asks_for_dependencies(item)}

    def with_needs(tests: set[str]) -> set[str]:
        chosen: set[Hashable] = {nodeids[test] for test in tests}
        add_dependencies(chosen, items)
        whole = {keys[nodeid] for nodeid in askers if nodeid in chosen}
        return {ids[nodeid] for nodeid, key in keys.items() if nodeid in chosen or key in whole}

    names = {identity: name_of(nodeid) for nodeid, identity in ids.items()}
    return reuse.divide(names, lambda test: keys[nodeids[test]], with_needs)


def is_rerun_of_failures(session: pytest.Session) -> bool:
    """Whether `--last-failed` has left only what failed, which was dealt to this shard before."""
    cache = getattr(session.config, "cache", None)
    if not cache or not session.config.getoption("lf", False):
        return False
    failed = cache.get("cache/lastfailed", {})
    return any(item.nodeid in failed for item in session.items)


class OnlyTestsFailed(int):
    """An exit status by which one can tell whether another plug-in has set its own."""


class ExitWatcher:
    """Tells a failure of tests from one of the session, which a quarantine must not excuse."""

    def __init__(self) -> None:
        self.failures = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A shared fixture's teardown is reported as that of whichever test came last.
        self.failures += report.failed and report.when != "teardown"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        if session.exitstatus == TESTS_FAILED and session.testsfailed <= self.failures:
            session.exitstatus = OnlyTestsFailed(TESTS_FAILED)
        yield


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.narrower: Narrower | None = None
        self.names: dict[str, str] = {}  # By node id. Empty in xdist's controller.
        self.setups: collections.Counter[int] = collections.Counter()
        self.retried: set[str] = set()
        self.reports: dict[str, list[pytest.TestReport]] = {}

    def junit_name(self, nodeid: str) -> str:
        path, _, inside = nodeid.partition("::")
        address, bracket, parameters = inside.partition("[")
        prefix = self.config.getoption("junitprefix", None)
        parts = [prefix, re.sub(r"\.py$", "", path.replace("/", ".")), *address.split("::")]
        *outer, name = [part for part in parts if part] or [""]
        group, name = ".".join(outer), name + bracket + parameters
        if not (name.isascii() and name.isprintable()):
            from _pytest.junitxml import bin_xml_escape

            name = bin_xml_escape(name)
        return name if group in ("", name) else f"{group}::{name}"

    def pytest_collectstart(self) -> None:
        # No sooner: xdist's controller, which collects nothing, must not hand it to its workers.
        os.environ[INSIDE_TEST] = __file__

    def pytest_unconfigure(self) -> None:
        os.environ.pop(INSIDE_TEST, None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: Any) -> Generator[None, None, None]:
        """Sorts a set of parameters, whose order differs even between xdist's workers."""
        parametrize = metafunc.parametrize

        def in_order(argnames: object, argvalues: Any, *rest: object, **named: object) -> None:
            if isinstance(argvalues, (set, frozenset)):
                argvalues = sorted(argvalues, key=describe)
            parametrize(argnames, argvalues, *rest, **named)

        metafunc.parametrize = in_order
        yield

    # Every other plug-in has had its say by now, and xdist has not yet been told.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, None, None]:
        narrower, items = self.narrower, session.items
        ours: set[Hashable]
        share = None
        if _observer:
            _observer.collected(items)
        if journal.IS_REUSING:
            ids = identify_all(items)
            share = divide(items, ids, self.junit_name)
            ours = {nodeid for nodeid, identity in ids.items() if identity in share.running}
        elif journal.SHARDS > 1 and (
            narrower.choice.deals if narrower else not is_rerun_of_failures(session)
        ):
            ids = identify_all(items)
            ours = {*deal(items, ids, self.junit_name)}
        else:
            ids = {item.nodeid: item.nodeid for item in items}
            ours = {*(ids.keys() - _observer.already_run(items) if _observer else ids)}
        if narrower:
            ours = narrower.choose(items, ours)
        others = [item for item in items if item.nodeid not in ours]
        if others:
            items[:] = [item for item in items if item.nodeid in ours]
            self.config.hook.pytest_deselected(items=others)
        self.names = {item.nodeid: self.junit_name(item.nodeid) for item in session.items}
        worker = getattr(self.config, "workerinput", {}).get("workerid", "gw0")
        if worker == "gw0" and not self.config.getoption("collectonly"):
            if narrower:
                narrower.choice.note_matched()
            if share:
                share.note()
            else:
                dealt = {ids[nodeid]: name for nodeid, name in self.names.items()}
                journal.note_collection(ids.values(), dealt)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        # Each plug-in that retries a test reports it in its own way, but all set it up again.
        self.setups[id(item)] += 1
        if self.setups[id(item)] > 1:
            self.retried.add(item.nodeid)
        if item.nodeid in self.names:
            journal.note_start(self.names[item.nodeid])
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when not in PHASES:  # xdist's controller says that the test's worker crashed.
            journal.note_finish(self.junit_name(report.nodeid), "failed", 0, str(report.longrepr))
        if report.nodeid not in self.names:
            return
        self.reports.setdefault(report.nodeid, []).append(report)
        if report.when != "teardown":
            return
        reports = self.reports.pop(report.nodeid)
        worst = max(reports, key=lambda phase: (phase.failed, phase.skipped))
        outcome, message = "flaky" if report.nodeid in self.retried else "passed", ""
        if worst.failed:
            crash = getattr(worst.longrepr, "reprcrash", None)
            outcome, message = "failed", crash.message if crash else str(worst.longrepr)
        elif worst.skipped:
            outcome = "skipped"
            message = worst.longrepr[2] if isinstance(worst.longrepr, tuple) else ""
        seconds = sum(phase.duration for phase in reports)
        journal.note_finish(self.names[report.nodeid], outcome, seconds, message)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A shard may be dealt nothing, all tests may be reused, and the chosen ones may all be
        # another stage's. ci-driver judges whether enough ran in all.
        may_be_empty = journal.SHARDS > 1 or journal.IS_REUSING or self.narrower
        if may_be_empty and session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0


def restrict_reruns(config: pytest.Config) -> None:
    """Lets `--last-failed` and `--stepwise` skip only what has run in this cell.

    They never skip a chosen test, one that is not reused, or one of a dry run.
    """
    marker = os.environ.get("CI_DRIVER_PYTEST_RAN")
    if (journal.IS_NARROWED or _observer) and os.environ.get(INSIDE_TEST) != __file__:
        vars(config.option).update(dict.fromkeys(BY_EARLIER_RUNS, False))
    elif marker and not os.path.exists(marker):
        if config.getoption("lf", False) or config.getoption("stepwise", False):
            config.option.cacheclear = True
        with contextlib.suppress(OSError):  # A container may not see the folder.
            pathlib.Path(marker).touch()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    restrict_reruns(config)
    is_ours = os.environ.get(INSIDE_TEST) != __file__ and not hasattr(config, "workerinput")
    if is_ours:
        config.pluginmanager.register(ExitWatcher())
    outcome = yield
    status = TESTS_FAILED if outcome.excinfo else outcome.get_result()
    if is_ours and status and not isinstance(status, OnlyTestsFailed):
        journal.note_other_failure()


def pytest_configure(config: pytest.Config) -> None:
    if os.environ.get(INSIDE_TEST) == __file__:
        return
    recorder = Recorder(config)
    if journal.IS_NARROWED:
        from ci_driver_pytest_choice import narrow

        recorder.narrower = narrow(config, recorder.junit_name)
    if _observer:
        _observer.attach(config, recorder.junit_name)
    config.pluginmanager.register(recorder)
