"""Hears what a process does with the watched files: runs, imports or reads them.

It tells a listener. In the process that runs the tests, that decides which tests it counts for.
In any other, it passes the news on. When the tracer cannot know, it says so.
"""

from __future__ import annotations

import _posixsubprocess
import linecache
import os
import sys
from os import stat  # A test may mock the file system.
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable

import ci_driver_tracer_disk as disk
from ci_driver_tracer_children import Command, Spool
from ci_driver_tracer_files import BLIND, LOADED, READ, UNSEEN, Entry, Files, files_of, is_file
from ci_driver_tracer_hooks import Next, Profiler, codes_in, is_function, start_hook

CO_NESTED = 0x10
IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "_pytest.assertion", "runpy")
# These read sources only to show or to measure them.
REPORTERS = ("_pytest", "py.", "traceback", "warnings", "_py_warnings", "coverage", "xdist")
# These read for whoever calls them.
GO_BETWEENS = ("linecache", "tokenize", "inspect", "pathlib", "pathlib._local", "pathlib._abc")
# These set a variable for whoever calls them.
SETTERS = ("os", "collections.abc", "_collections_abc")
# These compile or send a function's bytecode, so that it has its effect without running here.
BYTECODE_READERS = ("numba.", "torch._dynamo.", "cloudpickle.", "joblib.externals.", "dill.")
# Reading one of these attributes of a function, as `inspect.signature` does, is an audit event.
FUNCTION_PARTS = ("__code__", "__defaults__", "__kwdefaults__")


class Listener:
    def ran(self, entry: Entry, frame: FrameType) -> Next:
        raise NotImplementedError

    def used(self, entry: Entry, frame: FrameType | None) -> None:
        """Hears of something that the code in `frame` did."""
        raise NotImplementedError

    def kept(self, entry: Entry) -> None:
        """Hears of something whose effect lasts as long as the process."""
        raise NotImplementedError

    def accessed(self, access: Entry, frame: FrameType | None) -> None:
        """Hears that the code in `frame` reads or writes a file, watched or not."""
        raise NotImplementedError

    def sets_variable(self, name: str) -> None:
        """Hears that the project's code is about to change `os.environ`."""

    def inspected(self, entry: Entry, frame: FrameType | None) -> None:
        """Hears that the code in `frame` looks into a function."""

    def imported(self, module: CodeType) -> None:
        """Hears of any module, watched or not, before it runs."""

    def spawned(self, frame: FrameType | None) -> None:
        """Hears that the code in `frame` starts a process."""


class Messenger(Listener):
    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.sent: set[Entry] = set()

    def ran(self, entry: Entry, frame: FrameType) -> Next:
        self.kept(entry)
        return Next.ARMING

    def used(self, entry: Entry, frame: FrameType | None) -> None:
        self.kept(entry)

    def accessed(self, access: Entry, frame: FrameType | None) -> None:
        self.kept(access)

    def kept(self, entry: Entry) -> None:
        if entry not in self.sent:
            self.sent.add(entry)
            self.spool.write(entry)


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else "runpy"


def reader_of(frame: FrameType | None) -> str:
    """Names the module for which `frame` reads a file."""
    while frame and (module_of(frame) in GO_BETWEENS or frame.f_code.co_name == "get_data"):
        if frame.f_code.co_name == "getframeinfo":
            return "traceback"
        frame = frame.f_back
    return module_of(frame)


def part_read_by(frame: FrameType | None) -> int:
    """Gives READ, or the line of an inner function, such as a kernel, that `inspect` looks up."""
    if frame and module_of(frame) == "inspect" and frame.f_code.co_name == "findsource":
        code = frame.f_locals.get("object")
        code = code.__code__ if isinstance(code, FunctionType) else code
        if isinstance(code, CodeType) and code.co_flags & CO_NESTED:
            return code.co_firstlineno
    return READ


class StaleBytecode(OSError):
    """Makes an importer compile the source."""


class Tracer:
    def __init__(self, files: Files, spool: Spool, listener: Listener) -> None:
        self.files = files
        self.spool = spool
        self.listener = listener
        self.follows_children = True

    def start(self) -> None:
        for module in list(sys.modules.values()):
            self.keep(getattr(module, "__dict__", {}).get("__file__"), UNSEEN)
        self.hook = start_hook(self.files.find, self.on_call, self.assume_ran)
        self.wrap_linecache()
        self.wrap_fork_exec()
        os.register_at_fork(after_in_child=self.on_forked)
        self.add_audit_hook()

    def add_audit_hook(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "exec": self.on_exec,
            "open": self.on_open,
            "import": lambda at, name, path, *rest: self.on_library(at, path),
            "ctypes.dlopen": self.on_library,
            "os.mkdir": self.on_mkdir,
            "os.rename": self.on_rename,
            "os.link": self.on_rename,
            "os.putenv": self.on_putenv,
            "os.unsetenv": self.on_putenv,
            "subprocess.Popen": self.on_spawn,
            "os.exec": lambda at, path, words, env: self.on_spawn(at, path, words, None, env),
            "os.system": lambda at, text: self.on_spawn(at, "sh", ["sh", "-c", text], None, None),
            "os.fork": lambda at: self.listener.spawned(at),
            "sys.setprofile": self.on_setprofile,
            "object.__getattr__": self.on_inspection,
        }
        handlers["os.posix_spawn"] = handlers["os.exec"]
        if not self.hook.sees_copies:
            handlers["code.__new__"] = lambda _, code, path, *rest: self.keep(path, UNSEEN)

        # This runs for each `id()` and the like, so most calls must end at once.
        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and (
                event != "object.__getattr__" or arguments[1] in FUNCTION_PARTS
            ):
                self.guard(handlers[event], sys._getframe().f_back, *arguments)

        vars(sys)["addaudithook"](audit)

    def guard(self, handler: Callable[..., None], frame: FrameType | None, *rest: object) -> None:
        """Keeps the tracer from hearing itself, and its own errors from failing a test."""
        try:
            if not module_of(frame).startswith("ci_driver_") or handler == self.on_exec:
                handler(frame, *rest)
        except StaleBytecode:
            raise
        except Exception:
            self.listener.kept(BLIND)

    def keep(self, name: object, line: int) -> None:
        path = self.files.find(name) if isinstance(name, str) else None
        if path:
            self.listener.kept((path, line))

    def assume_ran(self, function: CodeType) -> None:
        for code in filter(is_function, codes_in(function)):
            self.keep(code.co_filename, code.co_firstlineno)

    def on_call(self, frame: FrameType) -> Next:
        try:
            code = frame.f_code
            path = self.files.find(code.co_filename)
            return self.listener.ran((path, code.co_firstlineno), frame) if path else Next.NEVER
        except Exception:
            self.listener.kept(BLIND)
            return Next.NEVER

    def on_exec(self, _: FrameType | None, code: object) -> None:
        if isinstance(code, CodeType):
            self.listener.imported(code)
            if self.files.find(code.co_filename):
                self.keep(code.co_filename, LOADED if self.hook.watch(code) else UNSEEN)

    def on_open(self, frame: FrameType | None, name: Any, _: object = None, flags: int = 0) -> None:
        if isinstance(name, int):
            return
        name, mode = os.fsdecode(name), flags & os.O_ACCMODE
        is_replaced = flags & (os.O_TRUNC | os.O_EXCL)
        if mode != os.O_WRONLY and not is_replaced:
            self.on_read(frame, name)
        if mode != os.O_RDONLY:
            self.access(frame, name, disk.REPLACED if is_replaced else disk.CHANGED)

    def on_read(self, frame: FrameType | None, name: str) -> None:
        self.access(frame, name, disk.OPENED)
        if name.endswith(".pyc") and reader_of(frame).startswith((*IMPORTERS, "ci_driver_")):
            self.check_bytecode(name)
        path = self.files.find(name)
        ignored = (*IMPORTERS, *REPORTERS, "ci_driver_") if name.endswith(".py") else ()
        if path and not reader_of(frame).startswith(ignored):
            self.listener.used((path, part_read_by(frame)), frame)

    def on_library(self, frame: FrameType | None, name: Any) -> None:
        if isinstance(name, (str, bytes, os.PathLike)):
            self.keep(os.fsdecode(name), READ)
            self.access(frame, name, disk.OPENED)

    def on_mkdir(self, frame: FrameType | None, name: Any, *_: object) -> None:
        if not os.path.lexists(name):
            self.access(frame, name, disk.REPLACED)

    def on_rename(self, frame: FrameType | None, old: Any, new: Any, *_: object) -> None:
        self.access(frame, old, disk.OPENED)
        self.access(frame, new, disk.REPLACED)

    def access(self, frame: FrameType | None, name: Any, kind: int) -> None:
        path = os.path.abspath(os.fsdecode(name))
        if not disk.may_be_left(path) or (kind == disk.OPENED and not is_file(path)):
            return
        if kind == disk.OPENED and disk.is_opened_by_cache(path, frame, self.files):
            kind = disk.OPENED_BY_CACHE
        self.listener.accessed((path, kind), frame)

    def on_putenv(self, frame: FrameType | None, name: bytes, _: object = None) -> None:
        while frame and module_of(frame) in SETTERS:
            frame = frame.f_back
        # What a module sets as it is imported counts for all tests anyway.
        if frame and is_function(frame.f_code) and self.files.is_own_code(frame.f_code.co_filename):
            self.listener.sets_variable(os.fsdecode(name))

    def check_bytecode(self, path: str) -> None:
        """Python misses an edit that keeps a source's size and its time in whole seconds."""
        folder, name = os.path.split(path)
        prefix = getattr(sys, "pycache_prefix", None)
        is_apart = prefix and folder.startswith(prefix)
        folder = folder[len(prefix or "") :] if is_apart else os.path.dirname(folder)
        source = self.files.find(os.path.join(folder, name.partition(".")[0] + ".py"))
        try:
            is_stale = source and stat(source).st_ctime_ns >= stat(path).st_mtime_ns
        except OSError:
            return
        if is_stale:
            raise StaleBytecode(path)

    def on_inspection(self, frame: FrameType | None, function: object, part: str) -> None:
        if not isinstance(function, FunctionType):
            return
        code = function.__code__
        if part == "__code__" and module_of(frame).startswith(BYTECODE_READERS):
            self.assume_ran(code)
            self.hook.release(function)
            return
        path = self.files.find(code.co_filename)
        if path:
            self.listener.inspected((path, code.co_firstlineno), frame)

    def on_setprofile(self, frame: FrameType | None) -> None:
        if isinstance(self.hook, Profiler) and module_of(frame) != "threading":
            self.listener.kept(BLIND)

    def on_spawn(self, frame: FrameType | None, program: Any, words: Any, *rest: Any) -> None:
        if not self.follows_children:
            return
        command = Command(program, words, *rest)
        self.listener.spawned(frame)
        for name in filter(is_file, command.named_files()):
            self.access(frame, name, disk.OPENED)
            path = self.files.find(name)
            if path:
                self.listener.used((path, READ), frame)
        if command.may_escape(self.spool):
            self.listener.used(BLIND, frame)

    def on_forked(self) -> None:
        self.listener = Messenger(self.spool)
        self.hook.arm_all()

    def wrap_linecache(self) -> None:
        """`inspect.getsource` opens a file only the first time."""
        getlines = linecache.getlines

        def report_and_getlines(filename: Any, module_globals: Any = None) -> list[str]:
            if isinstance(filename, str):
                self.guard(self.on_read, sys._getframe(1), filename)
            return getlines(filename, module_globals)

        linecache.getlines = report_and_getlines

    def wrap_fork_exec(self) -> None:
        """`multiprocessing` starts its processes without an audit event."""
        fork_exec: Callable[..., int] = _posixsubprocess.fork_exec

        def report_and_fork_exec(words: Any, *rest: Any) -> int:
            if module_of(sys._getframe(1)) != "subprocess":
                self.guard(self.on_spawn, sys._getframe(1), words[0], words, None, None)
            return fork_exec(words, *rest)

        vars(_posixsubprocess)["fork_exec"] = report_and_fork_exec


def start_in_child(path: str) -> None:
    spool = Spool(path)
    Tracer(files_of(spool.settings()), spool, Messenger(spool)).start()
