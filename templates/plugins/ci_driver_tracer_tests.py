"""Decides which tests the tracer's news counts for: the one that runs, or all."""

from __future__ import annotations

import collections
import gc
import os
import sys
import threading
import weakref
from types import CodeType, FrameType
from typing import Any, Callable, Iterable, Iterator, NamedTuple

from _pytest import python, runner
from ci_driver_tracer import Listener, Tracer
from ci_driver_tracer_caches import Cache, Caches, CodeKey, key_of, owners_of
from ci_driver_tracer_children import Spool, is_alive
from ci_driver_tracer_disk import ACCESSES, CHANGED, OPENED_BY_CACHE, REPLACED, Disk
from ci_driver_tracer_files import BLIND, LOADED, Entry, Files
from ci_driver_tracer_hooks import Next, codes_in

# A function that has run in a test is heard again only after `arm_all`. A cache's first calls in a
# test make that. What it calls later is found by name, since following it would take too long.
ARMING_CALLS = 1
HEARD_CALLS = 8  # Each may be for another object.
# The stack is searched for caches up to where pytest calls a test, or sets it up.
CALLER, RUNNER = vars(python), vars(runner)
THAW_PERIOD = 20  # One in so many full collections goes through all objects.


class Filling(NamedTuple):
    """What has run beneath a cache in this test."""

    cache: CodeKey
    owner: weakref.ref[Any] | None
    entries: set[Entry]

    def lasts(self) -> bool:
        return self.owner is None or self.owner() is not None


class Collector:
    """Collects garbage without going through all that has been imported, or has survived."""

    def __init__(self) -> None:
        self.has_started = False
        self.count = 0

    def start(self) -> None:
        if not self.has_started:
            gc.freeze()
            self.has_started = True

    def collect_young(self) -> None:
        gc.collect(1)

    def collect_all(self) -> None:
        self.count += 1
        if self.count % THAW_PERIOD == 0:  # A survivor may have become garbage since.
            gc.unfreeze()
        gc.collect()
        gc.freeze()

    def stop(self) -> None:
        if self.has_started:
            gc.unfreeze()


class TestTracer(Listener):
    __test__ = False

    def __init__(self, files: Files, spool: Spool, is_traced: Callable[[str], bool]) -> None:
        self.files = files
        self.is_traced = is_traced
        self.spool = spool
        self.shared: set[Entry] = set()  # What counts for every test.
        self.news: list[Entry] = []  # Those of them that have not been taken.
        self.loaded: set[str] = set()
        self.modules: list[CodeType] = []  # What has been imported, for whoever takes it.
        self.test_modules: set[str] = set()  # It matters which tests run their functions.
        self.names: dict[Entry, set[str]] = {}  # Those that each function mentions.
        self.named: dict[str, set[Entry]] = collections.defaultdict(set)
        self.beneath: dict[CodeKey, set[Entry]] = collections.defaultdict(set)
        self.lasting_children: set[int] = set()
        self.collector = Collector()
        self.disk = Disk()
        self.reset(None)
        self.tracer = None
        if hasattr(sys, "addaudithook"):
            self.caches = Caches(files)
            self.tracer = Tracer(files, spool, self)
            self.tracer.start()
        else:  # Python 3.7 does not tell what is imported or read.
            self.share([BLIND])
        spool.hand_on(files.settings)

    def reset(self, test: set[Entry] | None) -> None:
        self.test = test
        self.own: set[Entry] = set()
        self.thread = threading.get_ident()
        self.open_fixtures = 0
        self.fillings: dict[tuple[CodeKey, int], Filling] = {}
        self.cache_calls: collections.Counter[CodeKey] = collections.Counter()
        self.children: dict[int, set[Entry]] = collections.defaultdict(set)
        self.spawning_fillings: list[Filling] = []
        self.variables: dict[str, str | None] = {}  # Those that it has set, as they were before.
        self.behind_variables: set[Entry] = set()  # What it had run by then.

    def leave_children_alone(self) -> None:
        self.spool.take_back()
        if self.tracer:
            self.tracer.follows_children = False

    def begin(self, function: CodeType | None) -> None:
        """Starts a test. No other test can need the functions inside its `function`."""
        self.collector.start()
        self.switch()
        self.reset(set())
        self.disk.begin()
        path = function and self.files.find(function.co_filename)
        if function and path:
            self.own = {(path, code.co_firstlineno) for code in codes_in(function)}

    def enter_fixture(self) -> None:
        self.switch()
        if not self.is_sharing():
            self.disk.turn()
        self.open_fixtures += 1

    def leave_fixture(self) -> None:
        self.switch()
        self.open_fixtures -= 1
        if not self.is_sharing():
            self.disk.turn()

    def end(self) -> set[Entry]:
        """Gives what the test has used, and shares what of it may outlive the test."""
        self.switch()
        test, self.test = set(self.test or ()), None  # Other threads now count for all tests.
        for process, entries in self.children.items():
            test |= entries
            for filling in self.spawning_fillings:
                filling.entries.update(entries)
            if is_alive(process):
                self.lasting_children.add(process)
                self.share(entries)
        self.share(self.running_in_other_threads())
        self.share(self.cached(test) - self.own)
        if any(os.environ.get(name) != value for name, value in self.variables.items()):
            # Any code may read the variable, in C or in another process.
            self.share(self.behind_variables.union(*self.children.values()))
        self.disk.end(test)
        self.reset(None)
        return test

    def take_shared(self) -> list[Entry]:
        self.switch()
        news, self.news = self.news, []
        return news

    def switch(self) -> None:
        """Settles all that has happened so far, before what follows counts for others."""
        for process, news in self.spool.take():
            is_shared = self.is_sharing() or process in self.lasting_children
            entries = self.follow(news, is_shared) if news[1] in ACCESSES else self.watched([news])
            if is_shared:
                self.lasting_children.add(process)
                self.share(entries)
            else:
                self.children[process] |= entries
        if self.tracer:
            if not self.tracer.hook.is_intact():
                self.share([BLIND])
            self.tracer.hook.arm_all()

    def is_sharing(self) -> bool:
        return self.test is None or self.open_fixtures > 0

    def watched(self, entries: Iterable[Entry]) -> set[Entry]:
        return {entry for entry in entries if entry == BLIND or self.files.find(entry[0])}

    def share(self, entries: Iterable[Entry]) -> None:
        news = self.watched(entry for entry in entries if entry not in self.shared)
        self.shared |= news
        self.news += news

    def follow(self, access: Entry, is_shared: bool) -> set[Entry]:
        """Notes a write, or gives what lies behind a file that is read."""
        path, kind = access
        if kind in (CHANGED, REPLACED):
            self.disk.wrote(path, kind == REPLACED, is_shared)
            return set()
        return self.watched(self.disk.behind(path, kind == OPENED_BY_CACHE))

    def imported(self, module: CodeType) -> None:
        if not module.co_filename.startswith("<"):
            self.modules.append(module)

    def kept(self, entry: Entry) -> None:
        if entry[1] == LOADED:
            self.loaded.add(entry[0])
        if self.test is not None:
            self.test.add(entry)
        if entry not in self.own:
            self.share([entry])

    def used(self, entry: Entry, frame: FrameType | None) -> None:
        self.count({entry}, frame)

    def accessed(self, access: Entry, frame: FrameType | None) -> None:
        entries = self.follow(access, self.is_sharing())
        if entries:
            self.count(entries, frame)

    def count(self, entries: set[Entry], frame: FrameType | None) -> None:
        if self.test is None or self.open_fixtures:
            self.share(entries)
        else:
            self.test |= entries
            for filling in self.fillings_around(frame):
                filling.entries.update(entries)

    def sets_variable(self, name: str) -> None:
        if self.test is not None and not self.open_fixtures:
            self.variables.setdefault(name, os.environ.get(name))
            self.behind_variables |= self.test

    def inspected(self, entry: Entry, frame: FrameType | None) -> None:
        # Collection looks into every test. And a dry run must not vouch for what it has not called.
        if not self.is_sharing() and self.is_traced(entry[0]):
            self.used(entry, frame)

    def spawned(self, frame: FrameType | None) -> None:
        if not self.is_sharing():
            self.spawning_fillings += self.fillings_around(frame)

    def ran(self, entry: Entry, frame: FrameType) -> Next:
        if self.test is None or self.open_fixtures:
            self.share([entry])
            return Next.ARMING
        assert self.tracer
        code = frame.f_code
        self.test.add(entry)
        if entry not in self.names:
            self.names[entry] = {name for each in codes_in(code) for name in each.co_names}
            self.named[code.co_name].add(entry)
        key, cache = key_of(code), self.caches.of(code, frame)
        calls = 0
        if cache:
            calls = self.cache_calls[key] = self.cache_calls[key] + 1
        is_settled = entry in self.shared and entry[0] not in self.test_modules
        if cache and is_settled:
            fillings = self.fillings_of(key, cache, frame)
        elif is_settled:
            return Next.NEVER
        else:
            fillings = self.fillings_around(frame)

        arms = 0 < calls <= ARMING_CALLS
        for filling in fillings:
            filling.entries.add(entry)
            if entry not in self.beneath[filling.cache]:  # The cache has taken a new path.
                self.beneath[filling.cache].add(entry)
                arms = True
        if arms:
            self.tracer.hook.arm_all()
        return Next.CALL if 0 < calls < HEARD_CALLS else Next.ARMING

    def fillings_of(self, key: CodeKey, cache: Cache, frame: FrameType) -> list[Filling]:
        fillings = []
        for owner in owners_of(cache, frame):
            name = (key, object.__hash__(owner))  # An object has one weak reference, kept here.
            if name not in self.fillings:
                self.fillings[name] = Filling(key, owner, set())
            fillings.append(self.fillings[name])
        return fillings

    def fillings_around(self, innermost: FrameType | None) -> list[Filling]:
        """Finds the caches that are running. Another thread works for the test's own."""
        stacks = [innermost]
        if threading.get_ident() != self.thread:
            stacks.append(sys._current_frames().get(self.thread))
        known, fillings = self.caches.known, []
        for frame in stacks:
            while frame and frame.f_globals is not CALLER and frame.f_globals is not RUNNER:
                code = frame.f_code
                key = (code.co_filename, code.co_firstlineno, code.co_name)
                cache = known[key] if key in known else self.caches.of(code, frame)
                if cache:
                    fillings += self.fillings_of(key, cache, frame)
                frame = frame.f_back
        return fillings

    def cached(self, test: set[Entry]) -> set[Entry]:
        """Gives what has run beneath the caches that outlive the test."""
        fillings = list(self.fillings.values())
        doubtful = [it for it in fillings if it.owner and it.entries - self.shared - self.own]
        for collect in (self.collector.collect_young, self.collector.collect_all):
            if any(filling.lasts() for filling in doubtful):
                collect()
        lasting = [filling for filling in fillings if filling.lasts()]
        busy = {it.cache for it in lasting if self.cache_calls[it.cache] > ARMING_CALLS}
        named = self.named_by(set().union(*(self.beneath[cache] for cache in busy)), test)
        return named.union(*(filling.entries for filling in lasting))

    def named_by(self, callers: set[Entry], ran: set[Entry]) -> set[Entry]:
        """Gives those functions in `ran` that `callers` may call, to judge by their names."""
        pending = list(callers)
        while pending:
            names = self.names[pending.pop()]
            for entry in {entry for name in names for entry in self.named.get(name, ())} - callers:
                if entry in ran or entry in self.shared:
                    callers.add(entry)
                    pending.append(entry)
        return callers & ran

    def running_in_other_threads(self) -> Iterator[Entry]:
        if threading.active_count() == 1:
            return
        for thread, innermost in sys._current_frames().items():
            frame: FrameType | None = innermost
            while frame and thread != self.thread:
                yield os.path.abspath(frame.f_code.co_filename), frame.f_code.co_firstlineno
                frame = frame.f_back
