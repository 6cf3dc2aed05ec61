"""Writes the keys file of CTest's tests, for the `ctest` recipe's `write-keys`.

Its arguments are the file, the build folder, and a CTest command.
"""

from __future__ import annotations

import collections
import contextlib
import hashlib
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import ci_driver_journal as journal
from ci_driver_ctest import Suite, report_name, show
from ci_driver_ctest_files import Finder, Setting
from ci_driver_journal import shown


class Inputs(NamedTuple):
    definitions: list[str]
    files: set[str]


class NoKey(Exception):
    """Says why it is unknown what a test depends on."""


@contextlib.contextmanager
def log_kept(build: str) -> Iterator[None]:
    """Undoes the dated log that CTest writes even for a listing: the build may be an output."""
    log = Path(build, "Testing/Temporary/LastTest.log")
    earlier = log.read_bytes() if log.exists() else None
    new_folders = [folder for folder in (log.parent, log.parent.parent) if not folder.exists()]
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            if earlier is None:
                log.unlink()
            else:
                log.write_bytes(earlier)
            for folder in new_folders:
                folder.rmdir()


class Keys:
    def __init__(self, suite: Suite, build: str) -> None:
        self.suite = suite
        self.finder = Finder(build)
        self.known: dict[str, Inputs] = {}
        self.settings = self.settings_of(Path(build))

    def settings_of(self, build: Path) -> Inputs:
        """Gives what CTest applies to every test: its customisation, and a default time limit."""
        custom = map(str, build.glob("CTestCustom.c*"))
        dart = build / "DartConfiguration.tcl"  # The rest of it describes the machine.
        lines = dart.read_text(errors="replace").splitlines() if dart.exists() else []
        return Inputs(
            [line for line in lines if line.startswith("TimeOut:")],
            self.finder.files([], custom, Setting(str(build), ())),
        )

    def line(self, names: list[str]) -> dict[str, Any]:
        """Gives the key and files of some namesakes, with those of all that they need."""
        inputs = [self.settings, *map(self.inputs, sorted(self.suite.with_needs(names)))]
        files = set().union(*(each.files for each in inputs))
        if "." in files:
            raise NoKey("it names the whole workspace")
        if not all(path.isprintable() for path in files):
            raise NoKey("it names a file whose name is not text")
        definitions = "\n".join(text for each in inputs for text in each.definitions)
        key = "ctest:" + hashlib.sha256(definitions.encode()).hexdigest()
        return {"key": key, "files": sorted(path for path in files if not lies_in(path, files))}

    def inputs(self, name: str) -> Inputs:
        if name not in self.known:
            lists = self.suite.tests[name]
            if not lists["DEPENDS"] <= self.suite.tests.keys() or not all(
                self.suite.providers.get(fixture) for fixture in lists["FIXTURES_REQUIRED"]
            ):
                raise NoKey(f"{name} needs a test that CTest does not list")
            tests = self.suite.listed[name]
            if not all(test.get("command") for test in tests):
                raise NoKey(f"CTest cannot find the program of {name}")
            try:
                files = set().union(*map(self.files, tests))
            except (OSError, ValueError) as error:
                raise NoKey(str(error)) from error
            self.known[name] = Inputs([self.definition(test) for test in tests], files)
        return self.known[name]

    def definition(self, test: dict[str, Any]) -> str:
        """Gives a text that is the same in any folder, and whatever other tests there are."""
        program, *arguments = test["command"]
        name = os.path.basename(program)
        # CTest has looked it up on PATH, which says more about this machine than about the test.
        if shutil.which(name) == program and not self.finder.files([], [program], Setting("/", ())):
            program = name
        properties = properties_of(test)
        properties.pop("COST", None)  # It only orders the tests, and may come from past runs.
        properties["DEPENDS"] = self.suite.depends[test["name"]]
        parts = [test["name"], program, arguments, properties]
        return journal.portable(json.dumps(self.marked(parts), sort_keys=True))

    def marked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.marked(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.marked(item) for item in value]
        return self.finder.workspace.mark(value) if isinstance(value, str) else value

    def files(self, test: dict[str, Any]) -> set[str]:
        properties = properties_of(test)
        variables = properties.get("ENVIRONMENT", []) + [
            f"{name}={change.partition(':')[2]}"  # NAME=OPERATION:VALUE
            for name, _, change in (
                text.partition("=") for text in properties.get("ENVIRONMENT_MODIFICATION", [])
            )
        ]
        values = [text.partition("=")[2] for text in variables]
        library_path = tuple(filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
        setting = Setting(properties.get("WORKING_DIRECTORY", self.finder.build), library_path)
        program, *arguments = test["command"]
        required = [program, *properties.get("REQUIRED_FILES", [])]
        return self.finder.files(arguments + values, required, setting)


def properties_of(test: dict[str, Any]) -> dict[str, Any]:
    return {entry["name"]: entry["value"] for entry in test.get("properties", [])}


def lies_in(path: str, folders: set[str]) -> bool:
    parent = os.path.dirname(path)
    return bool(parent) and (parent in folders or lies_in(parent, folders))


def main(file: str, build: str, *ctest: str) -> None:
    with log_kept(build):
        suite = Suite(show(list(ctest), "--show-only=json-v1"))
    keys = Keys(suite, os.path.abspath(build))
    namesakes = collections.defaultdict(list)
    for name in suite.tests:
        namesakes[shown(report_name(name))].append(name)

    lines = []
    for name, names in sorted(namesakes.items()):
        line = {"test": name}
        try:
            line.update(keys.line(names))
        except NoKey as reason:
            print(f"ci-driver: {name} has no key, as {reason}", file=sys.stderr)
        lines.append(json.dumps(line) + "\n")
    Path(file).write_text("".join(lines))
    print(f"{file} lists {len(lines)} test{'s' * (len(lines) != 1)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
