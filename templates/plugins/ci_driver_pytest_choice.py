"""Keeps pytest to the chosen tests, and away from the files that cannot hold one."""

from __future__ import annotations

import collections
import os
import pathlib
from typing import Any, Callable, Container, Generator, Hashable, Iterator

import ci_driver_choice as choices
import ci_driver_journal as journal
import pytest
from _pytest import junitxml
from _pytest.reports import CollectReport  # pytest 6 does not export it.

# The scopes of pytest-dependency, with the node that each is, and how many parts of a node id it
# leaves out of a test's name.
SCOPES: dict[str, tuple[Any, int]] = {
    "session": (pytest.Session, 0),
    "package": (pytest.Package, 0),
    "module": (pytest.Module, 1),
    "class": (pytest.Class, 2),
}


def path_object(node: Any) -> Any:
    return getattr(node, "path", None) or node.fspath  # pytest 6 has only `fspath`.


def path_of(node: Any) -> str:
    return str(path_object(node))


def is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def dependencies_of(item: pytest.Item) -> tuple[str, list[str]]:
    """Gives the scope and the names in a test's mark for pytest-dependency."""
    mark = item.get_closest_marker("dependency")
    arguments = mark.kwargs if mark else {}
    return arguments.get("scope", "module"), arguments.get("depends") or []


def looks_beyond_its_module(item: pytest.Item) -> bool:
    scope, names = dependencies_of(item)
    return bool(names) and scope in ("session", "package")


def asks_for_dependencies(item: pytest.Item) -> bool:
    """Whether a test calls pytest-dependency's `depends`, whose arguments cannot be foreseen."""
    code = getattr(getattr(item, "function", None), "__code__", None)
    return code is not None and "depends" in code.co_names


def add_dependencies(chosen: set[Hashable], items: list[pytest.Item]) -> None:
    """Adds the node ids of all that the chosen tests depend on, without which they are skipped."""
    pending = [item for item in items if item.nodeid in chosen and dependencies_of(item)[1]]
    if not pending:
        return
    known = collections.defaultdict(list)
    for item in items:
        mark = item.get_closest_marker("dependency")
        for kind, parts in SCOPES.values():
            name = (mark and mark.kwargs.get("name")) or item.nodeid.split("::", parts)[-1]
            known[item.getparent(kind), name].append(item)
    while pending:
        item = pending.pop()
        scope, names = dependencies_of(item)
        node = item.getparent(SCOPES[scope][0]) if scope in SCOPES else None
        for name in names:
            earlier = [other for other in known[node, name] if other.nodeid not in chosen]
            chosen.update(other.nodeid for other in earlier)
            pending += earlier


class Speller:
    """Spells a node, given by its absolute path and its node id, in each way that may choose it."""

    def __init__(self, junit_name: Callable[[str], str]) -> None:
        self.junit_name = junit_name
        self.known_groups: dict[tuple[str, str], set[str]] = {}

    def spell(self, path: str, nodeid: str) -> set[str]:
        _, colons, inside = nodeid.partition("::")
        spellings = {nodeid, *(form + colons + inside for form in choices.spell_path(path))}
        if nodeid == f"{inside}.py::{inside}":  # The report calls it `test_a`, for short.
            spellings.add(f"{inside}::{inside}")
        return spellings

    def spell_group(self, path: str, nodeid: str) -> set[str]:
        """Adds the name that an error in the group has, and the class name of the tests in it."""
        classname = self.junit_name(nodeid + "::_")[: -len("::_")]
        names = map(journal.shown, (self.junit_name(nodeid), classname))
        return {*self.spell(path, nodeid), *names} - {""}

    def groups_around(self, path: str, nodeid: str) -> set[str]:
        """Spells the function, classes, file and folders that hold a node."""
        file, colons, inside = nodeid.partition("::")
        if "[" in inside:
            return self._groups_from(path, file + colons + inside.partition("[")[0])
        if colons:
            return self._groups_from(path, nodeid.rpartition("::")[0])
        if "/" in file.strip("/"):
            return self._groups_from(os.path.dirname(path), os.path.dirname(file))
        return set(choices.spell_folders(os.path.dirname(path)))

    def _groups_from(self, path: str, nodeid: str) -> set[str]:
        if (path, nodeid) not in self.known_groups:
            groups = self.spell_group(path, nodeid) | self.groups_around(path, nodeid)
            self.known_groups[path, nodeid] = groups
        return self.known_groups[path, nodeid]


class Narrower:
    """Chooses among the tests that pytest has collected, and fits its options to so few."""

    def __init__(self, config: pytest.Config, junit_name: Callable[[str], str]) -> None:
        self.config = config
        self.choice = choices.Choice(choices.respell_path)
        self.speller = Speller(junit_name)

    def choose(self, items: list[pytest.Item], share: Container[Hashable]) -> set[Hashable]:
        """Gives the node ids of the tests to run."""
        catalog, speller = choices.Catalog(), self.speller
        for item in items:
            path, nodeid = path_of(item), item.nodeid
            spellings = speller.spell(path, nodeid)
            if "@" in nodeid:  # Older versions of xdist add a test's group to its node id.
                spellings |= speller.spell(path, nodeid.rpartition("@")[0])
            groups = speller.groups_around(path, nodeid)
            catalog.add(nodeid, speller.junit_name(nodeid), spellings, groups)
        chosen = self.choice.choose(catalog, share)
        add_dependencies(chosen, items)
        return chosen

    def pytest_configure(self, config: pytest.Config) -> None:
        # A module that may or may not hold a chosen test should not keep the others from running.
        config.option.continue_on_collection_errors = True
        coverage = config.pluginmanager.getplugin("_cov")
        if coverage:
            coverage.options.cov_fail_under = 0
        self.spare_idle_workers()

    def spare_idle_workers(self) -> None:
        """Starts no more of xdist's workers than there are tests, if the entries tell how many."""
        option, entries = self.config.option, self.choice.entries
        is_counted = all(
            "::" in entry.text
            and (not entry.is_pattern or entry.text.endswith("]"))
            and not any(entry.readings.values())
            for entry in entries
        )
        if is_counted and getattr(option, "numprocesses", None) and option.dist != "each":
            del option.tx[max(len(entries), 1) :]


class Pruner:
    """Keeps pytest from importing the files that cannot hold a chosen test."""

    def __init__(self, config: pytest.Config, choice: choices.Choice, speller: Speller) -> None:
        self.config = config
        self.choice = choice
        self.speller = speller
        self.root = str(config.rootpath)
        self.judged_paths: dict[str, bool] = {}
        self.file_order: dict[str, int] = {}
        self.unread_files: list[pytest.File] = []
        self.leaves_files_unread = choice.spares_collecting
        self.args_name_tests = False

    def entries_for(
        self, path: str, nodeid: str, search: Callable[[set[str], set[str]], Iterator[str]]
    ) -> Iterator[str]:
        """Yields the entries that `search` finds for the spellings of a node and its groups."""
        if os.path.basename(path) == "__init__.py":  # Up to pytest 7, it stands for its package.
            path, nodeid = os.path.dirname(path), os.path.dirname(nodeid.partition("::")[0])
        # Spellings start from these folders, and so do not mention them.
        if any(is_within(base, path) for base in (self.root, choices.FOLDER, choices.WORKSPACE)):
            return (entry.text for entry in self.choice.entries)
        return search(
            self.speller.spell_group(path, nodeid), self.speller.groups_around(path, nodeid)
        )

    def rules_out(self, path: str, nodeid: str) -> bool:
        return next(self.entries_for(path, nodeid, self.choice.reaching_into), None) is None

    def rules_out_path(self, path: str) -> bool:
        """Judges a path before it has a node. Outside the root, its node id cannot be foreseen."""
        if path == self.root or not is_within(path, self.root):
            return False
        if path not in self.judged_paths:
            nodeid = path[len(self.root) :].lstrip("/")
            folder = os.path.dirname(path)
            self.judged_paths[path] = self.rules_out_path(folder) or self.rules_out(path, nodeid)
        return self.judged_paths[path]

    def rules_out_argument(self, argument: str) -> bool:
        path = os.path.normpath(os.path.join(choices.FOLDER, argument.partition("::")[0]))
        return os.path.exists(path) and self.rules_out_path(path)

    def mentions_dependencies(self, path: str) -> bool:
        """Whether a chosen test at or below `path` may have pytest-dependency's mark."""
        name = os.path.basename(path)
        if name != "conftest.py" and self.rules_out_path(path):
            return False
        try:
            if name.endswith(".py"):
                return b"dependency" in pathlib.Path(path).read_bytes()
            return any(self.mentions_dependencies(f"{path}/{each}") for each in os.listdir(path))
        except OSError:
            return False

    def may_ignore_paths(self) -> bool:
        """Whether pytest can do without nodes for the other files. They cannot be made later."""
        plugins = self.config.pluginmanager
        is_xdists_controller = plugins.hasplugin("dsession")
        if is_xdists_controller or not self.choice.spares_collecting:
            return False
        return not (plugins.hasplugin("dependency") and self.mentions_dependencies(self.root))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, None, None]:
        config, arguments = self.config, self.config.args
        if self.may_ignore_paths():
            if not config.getoption("pyargs"):
                config.args = [each for each in arguments if not self.rules_out_argument(each)]
            if hasattr(pytest, "version_tuple"):  # Since pytest 7, like `collection_path`.
                config.pluginmanager.register(PathFilter(self.rules_out_path))
        self.args_name_tests = any("::" in argument for argument in config.args)
        yield
        config.args = arguments

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> CollectReport | None:
        """Leaves unread a file that cannot hold a chosen test."""
        if not isinstance(collector, pytest.File) or not self.leaves_files_unread:
            return None
        path = path_of(collector)
        self.file_order.setdefault(path, len(self.file_order))
        # pytest stops with a usage error if it does not find a test that its arguments name.
        is_named = self.args_name_tests and collector.session.isinitpath(path_object(collector))
        if is_named or path.endswith("/__init__.py") or not self.rules_out(path, collector.nodeid):
            return None
        self.unread_files.append(collector)
        return CollectReport(collector.nodeid, "passed", longrepr=None, result=[])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Reads the other files after all, if a test may depend on one of theirs."""
        if self.unread_files and any(map(looks_beyond_its_module, items)):
            self.leaves_files_unread = False
            for file in self.unread_files:
                items.extend(session.genitems(file))
            items.sort(key=lambda item: self.file_order.get(path_of(item), 0))
        yield


class ErrorFilter:
    """Lets an error in collection stand only if it may hide a chosen test.

    A skip stands only if an entry names what was skipped. Otherwise, `*typo*` would match it.
    """

    def __init__(self, pruner: Pruner) -> None:
        self.pruner = pruner

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo or outcome.get_result().passed:
            return
        choice = self.pruner.choice
        search = choice.naming if outcome.get_result().skipped else choice.reaching_into
        entries = set(self.pruner.entries_for(path_of(collector), collector.nodeid, search))
        choice.matched |= entries
        if not entries:
            outcome.force_result(CollectReport(collector.nodeid, "passed", None, result=[]))


class PathFilter:
    """Keeps pytest out of the folders and files that cannot hold a chosen test."""

    def __init__(self, rules_out: Callable[[str], bool]) -> None:
        self.rules_out = rules_out

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: object) -> bool | None:
        return self.rules_out(str(collection_path)) or None


def skip_needless_escaping() -> None:
    """Spares a run of plainly named tests the 9 ms in which pytest compiles its regex for XML."""
    escape = junitxml.bin_xml_escape

    def escape_if_odd(arg: object) -> str:
        text = str(arg)
        return text if text.isascii() and text.isprintable() else escape(text)

    junitxml.bin_xml_escape = escape_if_odd


def narrow(config: pytest.Config, junit_name: Callable[[str], str]) -> Narrower:
    skip_needless_escaping()
    narrower = Narrower(config, junit_name)
    pruner = Pruner(config, narrower.choice, narrower.speller)
    for plugin in (narrower, pruner, ErrorFilter(pruner)):
        config.pluginmanager.register(plugin)
    return narrower
