"""Deals and chooses CTest's tests for the `ctest` recipe.

Its arguments are a CTest command. It prints the tests to run, which are this shard's or the chosen
ones, less those that are reused, as a value for `-I`, or nothing if there are none.
"""

from __future__ import annotations

import collections
import json
import re
import subprocess
import sys
from typing import Any, Callable, Container, Iterable

import ci_driver_journal as journal

# With these, CTest no longer adds the fixtures that a shard's tests require.
FIXTURE_FILTERS = ("-FA", "-FS", "-FC", "--fixture-exclude")
FIXTURE_PROPERTIES = ("FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP")


class Groups:
    """Names of tests that must run in one shard: a disjoint-set forest."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.parents

    def leader(self, name: str) -> str:
        while self.parents.get(name, name) != name:
            self.parents[name] = self.parents[self.parents[name]]
            name = self.parents[name]
        return name

    def join(self, names: Iterable[str]) -> None:
        leaders = sorted({self.leader(name) for name in names})
        if len(leaders) > 1:
            self.parents.update(dict.fromkeys(leaders, leaders[0]))


class Suite:
    """The properties of each test. Tests of one name are taken together, as DEPENDS takes them."""

    def __init__(self, listing: str) -> None:
        self.tests: dict[str, dict[str, set[str]]] = {}
        self.listed: dict[str, list[dict[str, Any]]] = {}
        for test in json.loads(listing[listing.index("{") :])["tests"]:
            self.listed.setdefault(test["name"], []).append(test)
            lists = self.tests.setdefault(test["name"], collections.defaultdict(set))
            for entry in test.get("properties", []):
                if isinstance(entry["value"], list):
                    lists[entry["name"]].update(map(str, entry["value"]))
        self.providers = self.by_fixture("FIXTURES_SETUP", "FIXTURES_CLEANUP")
        self.users = self.by_fixture("FIXTURES_REQUIRED")
        # The tests that the project itself has made each one depend on.
        self.depends = {
            name: sorted(
                earlier
                for earlier in lists["DEPENDS"]
                if earlier in self.tests and not self.is_by_fixture(name, earlier)
            )
            for name, lists in self.tests.items()
        }

    def by_fixture(self, *properties: str) -> dict[str, set[str]]:
        names = collections.defaultdict(set)
        for name, lists in self.tests.items():
            for fixture in set().union(*(lists[each] for each in properties)):
                names[fixture].add(name)
        return names

    def is_by_fixture(self, name: str, earlier: str) -> bool:
        """Whether CTest itself made `name` depend on `earlier`, to order a fixture's tests."""
        ours, theirs = self.tests[name], self.tests[earlier]
        return bool(
            theirs["FIXTURES_SETUP"] & (ours["FIXTURES_REQUIRED"] | ours["FIXTURES_CLEANUP"])
            or theirs["FIXTURES_REQUIRED"] & ours["FIXTURES_CLEANUP"]
        )

    def group(self, repeats_fixtures: bool) -> Groups:
        groups = Groups()
        for name in self.tests:
            groups.join([name, *self.depends[name]])

        # CTest sets a fixture up in each shard that requires it, but does not bring along what its
        # set-up depends on. Such a fixture keeps all its users in one shard.
        providers, users = self.providers, self.users
        repeated = set(providers)
        while True:
            tied = {
                fixture
                for fixture in repeated
                if not repeats_fixtures or any(name in groups for name in providers[fixture])
            }
            if not tied:
                break
            repeated -= tied
            for fixture in tied:
                groups.join(providers[fixture] | users[fixture])
        # A set-up or a clean-up never runs alone.
        for fixture in repeated:
            groups.join([*providers[fixture], *sorted(users[fixture])[:1]])
        return groups

    def with_needs(self, chosen: Iterable[str], dependent: Container[str] = ()) -> set[str]:
        """Adds to `chosen` what its tests depend on, and the set-up and clean-up of their fixtures.

        A `dependent` set-up or clean-up runs only for a test that requires it, so that brings one
        such test along.
        """
        names: set[str] = set()
        fixtures: set[str] = set()
        pending = list(chosen)
        while pending:
            name = pending.pop()
            if name not in names and name in self.tests:
                lists = self.tests[name]
                for fixture in (
                    set().union(*(lists[each] for each in FIXTURE_PROPERTIES)) - fixtures
                ):
                    fixtures.add(fixture)
                    pending += self.providers[fixture]
                pending += self.depends[name]
            names.add(name)
            if not pending:
                pending = self.missing_user(names, dependent)
        return names

    def missing_user(self, names: set[str], dependent: Container[str]) -> list[str]:
        """Finds a test without which one of `names` cannot run, if there is one."""
        for name in sorted(name for name in names if name in dependent):
            fixtures = self.tests[name]["FIXTURES_SETUP"] | self.tests[name]["FIXTURES_CLEANUP"]
            candidates = set().union(*(self.users[fixture] for fixture in fixtures))
            if candidates and not candidates & names:
                return [min(candidates)]
        return []


def report_name(name: str) -> str:
    """Gives a test's name as it is read back from CTest's JUnit report."""

    def escape(match: re.Match[str]) -> str:
        point = ord(match.group())
        if 0xDC80 <= point <= 0xDCFF:
            return f"[NON-UTF-8-BYTE-0x{point - 0xDC00:02X}]"
        return {"\t": " ", "\n": " ", "\r": ""}.get(match.group(), f"[NON-XML-CHAR-0x{point:X}]")

    return re.sub(r"[\x00-\x1f\udc80-\udcff\ufffe\uffff]", escape, name)


def show(ctest: list[str], *options: str) -> str:
    done = subprocess.run([*ctest, *options], stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout.decode(errors="surrogateescape")


def number_tests(ctest: list[str], suite: Suite) -> dict[int, str]:
    """Lists the tests that the command selects, by the numbers that `-I` knows them by.

    `-I` counts the tests that the other options select, without the fixtures that CTest adds.
    """
    multiline = sorted((name for name in suite.tests if "\n" in name), reverse=True)
    line = r"(?m)^ +Test +#(\d+): ({})".format("|".join([*map(re.escape, multiline), ".*"]))

    def listed(*options: str) -> dict[str, str]:
        return dict(re.findall(line, show(ctest, "-N", "-FA", ".*", *options)))

    selected = counted = listed()
    if any(option.startswith(("-I", "--tests-information")) for option in ctest):
        counted = listed("-I", "1,,1")  # Ours will replace the command's own.
    return {
        number: name if name in suite.tests else re.sub(r" \(Disabled\)$", "", name)
        for number, (index, name) in enumerate(counted.items(), 1)
        if index in selected
    }


def choose(suite: Suite, selected: set[str], is_ours: Callable[[str], bool]) -> set[str]:
    """Gives the chosen tests, with all that they need."""
    from ci_driver_choice import Catalog, Choice

    choice, catalog = Choice(), Catalog()
    names = selected.union(*suite.providers.values())
    for name in names:
        catalog.add(name, report_name(name), [name])
    chosen = choice.choose(catalog, {name for name in names if is_ours(name)})
    choice.note_matched()
    # CTest adds what the command has not selected only for a test that requires it.
    return suite.with_needs(map(str, chosen), names - selected) & (selected | chosen)


def leave_out_reused(suite: Suite, selected: set[str], groups: Groups) -> set[str]:
    """Gives this shard's tests that are not reused, with all that they need."""
    from ci_driver_reuse import divide

    providers = set().union(*suite.providers.values())
    names = {journal.portable(name): name for name in sorted(selected | providers)}

    def with_needs(tests: set[str]) -> Iterable[str]:
        # A clean-up may fail without a test to clean up after.
        return map(journal.portable, suite.with_needs((names[test] for test in tests), providers))

    share = divide(
        {test: report_name(name) for test, name in names.items()},
        lambda test: journal.portable(groups.leader(names[test])),
        with_needs,
    )
    share.note()
    return {names[test] for test in share.running}


def deal(suite: Suite, selected: set[str], groups: Groups) -> set[str]:
    """Gives this shard's tests, or the chosen ones."""
    our_leaders = journal.deal(
        (journal.portable(groups.leader(name)), report_name(name)) for name in selected
    )

    def is_ours(name: str) -> bool:
        return journal.portable(groups.leader(name)) in our_leaders

    ours = (
        choose(suite, selected, is_ours) if journal.IS_NARROWED else set(filter(is_ours, selected))
    )
    dealt = {journal.portable(name): report_name(name) for name in sorted(ours)}
    journal.note_collection(map(journal.portable, selected), dealt)
    return ours


def main(ctest: list[str]) -> None:
    suite = Suite(show(ctest, "--show-only=json-v1"))
    names = number_tests(ctest, suite)
    groups = suite.group(not any(option.startswith(FIXTURE_FILTERS) for option in ctest))
    ours = (leave_out_reused if journal.IS_REUSING else deal)(suite, set(names.values()), groups)
    numbers = [str(number) for number, name in names.items() if name in ours]
    if numbers:
        print("0,0,0," + ",".join(numbers))


if __name__ == "__main__":
    main(sys.argv[1:])
