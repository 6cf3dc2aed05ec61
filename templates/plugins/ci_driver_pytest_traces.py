"""Tells ci-driver, in traces.jsonl, each test's key and its use of traced and covered files."""

from __future__ import annotations

import dis
import json
import os
from types import CodeType
from typing import Any, Callable, Container, Iterable, Iterator

import ci_driver_journal as journal
import pytest
from ci_driver_choice import WORKSPACE
from ci_driver_pytest_calls import DryCalls, by_file
from ci_driver_pytest_choice import asks_for_dependencies, dependencies_of, path_of
from ci_driver_pytest_observer import Observation, Observer, Wrapper
from ci_driver_reuse import orders
from ci_driver_tracer_files import BLIND, LOADED, READ, UNSEEN, Entry, listed_files
from ci_driver_tracer_hooks import codes_in

TRACES_FILE = os.path.join(journal.PLUGINS_FOLDER, "traces.jsonl")


def imported_by(module: CodeType, stems: set[str]) -> Iterator[str]:
    """Yields those of the modules named `stems` that some code may import, now or later."""
    for code in codes_in(module):
        texts = (each for each in code.co_consts if isinstance(each, str) and each != code.co_name)
        yield from stems.intersection(text.rpartition(".")[2] for text in texts)
        if not stems.isdisjoint(".".join(code.co_names).split(".")):
            for instruction in dis.get_instructions(code):
                if instruction.opname in ("IMPORT_NAME", "IMPORT_FROM"):
                    yield from stems.intersection(instruction.argval.split("."))


def stem_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def is_skipped_by_mark(node: Any) -> bool:
    """Whether a skip was decided in collection. A condition in a string is evaluated later."""
    conditions = (each for mark in node.iter_markers("skipif") for each in mark.args)
    return bool(node.get_closest_marker("skip")) or any(each is True for each in conditions)


class RealRun(Observer):
    def __init__(self) -> None:
        self.file = open(TRACES_FILE, "ab", buffering=0)  # noqa: SIM115
        self.dry = DryCalls(orders()["keys"] and os.path.join(WORKSPACE, orders()["keys"]))
        self.traced = set(orders()["traced"])
        self.has_covers = bool(orders()["covered"])
        paths = sorted(self.traced.union(orders()["covered"] if self.dry.keys else ()))
        self.files = listed_files(WORKSPACE, paths)
        # What each test module that nothing imports has run in its own file, outside any one test.
        self.private: dict[str, set[Entry]] = {}
        self.collected_files: set[str] | None = None  # Those imported by the end of collection.
        self.whole_for_a_test: set[str] = set()
        # Shared functions of covered files that the dry run called, but only for some tests.
        self.borrowed: set[Entry] = set()
        self.shared_covered: set[Entry] = set()
        self.collection_covered: set[Entry] = set()  # Those of them that collection has used.
        self.is_over = False
        super().__init__(self.files if paths else None)

    def is_traced(self, path: str) -> bool:
        return self.traced.issuperset(self.files.origins[path])

    def pytest_sessionstart(self) -> None:
        if orders()["reused"]:
            self.waive_coverage_limit()

    def pytest_collectstart(self, collector: Any) -> None:
        if self.tracer and isinstance(collector, pytest.Module):
            path = path_of(collector)
            is_library = path.endswith("/__init__.py") or "Doctest" in type(collector).__name__
            if path not in self.tracer.loaded and not is_library and self.files.find(path):
                self.private[path] = set()
                self.tracer.test_modules.add(path)

    def collected(self, items: list[pytest.Item]) -> None:
        if self.tracer:
            self.collected_files = set(self.tracer.loaded)
            self.write_shared()
            self.collection_covered = set(self.shared_covered)
            paths = {listed for path in self.private for listed in self.files.origins[path]}
            self.write(None, {"test_modules": sorted(paths & self.traced)})
        super().collected(items)

    @pytest.hookimpl(hookwrapper=True, optionalhook=True)
    def pytest_xdist_newgateway(self) -> Wrapper:
        self.write_shared()  # The controller's line comes before those of the tests.
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.write_shared()
        self.is_over = True

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.write_shared()
        super().pytest_unconfigure()

    def record(self, observation: Observation) -> None:
        name, node, key, _, entries = observation
        fields: dict[str, Any] = {}
        is_vouched = name in self.dry.keys
        # No dry run will give the key of a skip that only this machine makes. So it stands under
        # the dry run's key, and its line has all the covered code that may have led to it.
        is_skipped_here = bool(
            is_vouched and key and key.is_skip and key.text != self.dry.keys[name]
        )
        if self.tracer:
            entries = entries | self.implied_by(node)
            self.whole_for_a_test.update(path for path, line in entries if line == LOADED)
            self.write_shared()
            for path in self.private.keys() & {path for path, _ in entries}:
                entries |= self.private[path]
            vouched: Container[Entry] | None = None
            if is_skipped_here:
                vouched = ()
                entries |= (
                    self.collection_covered if is_skipped_by_mark(node) else self.shared_covered
                )
            elif is_vouched:
                # A skip has no notes that would show a change in what led to it.
                vouched = self.dry.of(name) if key and key.has_notes else self.dry.shared
                entries |= self.borrowed
            fields = self.describe(entries, vouched, self.is_unchecked)
        # A later dry run may give this key, and the line must then have told of covered files.
        if key and (is_vouched or not self.has_covers):
            fields["key"] = self.dry.keys[name] if is_skipped_here else key.text
        self.write(name, fields)

    def implied_by(self, node: Any) -> set[Entry]:
        """Gives what a test depends on, whatever it has run."""
        is_test = isinstance(node, pytest.Item)
        if is_test and (dependencies_of(node)[1] or asks_for_dependencies(node)):
            return {BLIND}  # It uses what other tests have left.
        path = self.files.find(path_of(node))
        is_python = isinstance(node, (pytest.Function, pytest.Module))
        return {(path, LOADED if is_python else READ)} if path else set()

    def write_shared(self) -> None:
        if not self.tracer:
            return
        entries = self.publish_imported_modules()
        for entry in self.tracer.take_shared():
            self.private.get(entry[0], entries).add(entry)
        covered = {entry for entry in entries - {BLIND} if not self.is_traced(entry[0])}
        self.shared_covered |= covered
        for path, line in covered:
            call = (self.files.label(path), line)
            if call in self.dry.table and call not in self.dry.shared:
                self.borrowed.add((path, line))

        def is_whole(path: str, listed: str) -> bool:
            return path not in self.whole_for_a_test and self.is_unchecked(path, listed)

        # The dry run has written its file before the last hooks run.
        self.write(None, self.describe(entries, None if self.is_over else self.dry.table, is_whole))

    def publish_imported_modules(self) -> set[Entry]:
        """Gives what has run in the test modules that turn out to be imported."""
        assert self.tracer
        modules, self.tracer.modules = self.tracer.modules, []
        stems = set(map(stem_of, self.private))
        imported = {
            stem
            for module in (modules if stems else ())
            if self.files.find(module.co_filename) or self.files.in_workspace(module.co_filename)
            for stem in imported_by(module, stems - {stem_of(module.co_filename)})
        }
        paths = [path for path in self.private if stem_of(path) in imported] if imported else []
        return {entry for path in paths for entry in self.private.pop(path)}

    def is_unchecked(self, path: str, listed: str) -> bool:
        """Whether a syntax error anywhere in a file would go unnoticed if its tests were reused."""
        is_dry = (self.files.label(path), LOADED) in self.dry.table
        if listed not in self.traced:
            return not is_dry
        is_late = self.collected_files is not None and path not in self.collected_files
        return is_late or (bool(self.dry.table.places) and not is_dry)

    def describe(
        self,
        entries: Iterable[Entry],
        vouched: Container[Entry] | None,
        is_whole: Callable[[str, str], bool],
    ) -> dict[str, Any]:
        """Makes a line's fields. Covered files are left out if `vouched` is None."""
        ran: set[Entry] = set()
        loaded, whole, is_blind = set(), set(), False
        for path, lines in by_file(entries).items():
            is_blind |= not path
            for listed, is_exact in self.files.origins.get(path, {}).items():
                counted = lines
                if listed not in self.traced:
                    label = self.files.label(path)
                    counted = [
                        it for it in lines if vouched is not None and (label, it) not in vouched
                    ]
                if not counted:
                    continue
                if not is_exact or counted[0] in (READ, UNSEEN) or is_whole(path, listed):
                    whole.add(listed)
                if is_exact:
                    ran.update((listed, line) for line in counted if line > 0)
                    loaded.update([listed] if LOADED in counted else [])
        return {
            "ran": by_file(ran),
            "loaded": sorted(loaded),
            "whole": sorted(whole),
            "blind": is_blind,
        }

    def write(self, test: str | None, fields: dict[str, Any]) -> None:
        fields = {name: value for name, value in fields.items() if value}
        if test is not None or fields:
            self.file.write(json.dumps({"test": test, **fields}).encode() + b"\n")
