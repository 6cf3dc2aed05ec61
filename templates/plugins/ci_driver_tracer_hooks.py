"""The ways to hear that a function of a watched file runs: one for each kind of Python.

Each reports a function once and then leaves it at full speed, until it is armed again.
"""

from __future__ import annotations

import enum
import os
import sys
import threading
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable, Iterator

CO_OPTIMIZED = 1  # Functions have this flag. Modules and the bodies of classes do not.
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Next(enum.Enum):
    """When a function is to be reported again."""

    CALL = enum.auto()
    ARMING = enum.auto()
    NEVER = enum.auto()


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & CO_OPTIMIZED) and code.co_name not in COMPREHENSIONS


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


class Hook:
    sees_copies = True  # Of a function's code, as `replace` makes them.

    def __init__(self, find: Callable[[str], str | None], report: Callable[[FrameType], Next]):
        self.find = find
        self.report = report
        self.disarmed: list[Any] = []

    def arm(self, handle: Any) -> None:
        raise NotImplementedError

    def arm_all(self) -> None:
        handles, self.disarmed = self.disarmed, []
        for handle in handles:
            self.arm(handle)

    def fire(self, handle: Any, frame: FrameType) -> None:
        """Reports a function that has just been disarmed."""
        when = Next.ARMING
        try:
            when = self.report(frame)
        finally:  # A signal's handler may raise anything.
            if when is Next.CALL:
                self.arm(handle)
            elif when is Next.ARMING:
                self.disarmed.append(handle)

    def watch(self, module: CodeType) -> bool:
        """Takes a watched file's code before it runs. Tells whether its functions will be heard."""
        return True

    def release(self, function: FunctionType) -> None:
        """Gives a function the bytecode that Python made for it."""

    def is_intact(self) -> bool:
        return True


class Monitor(Hook):
    """`sys.monitoring`, from Python 3.12 on."""

    NAME = "ci-driver"
    UNRESERVED_TOOLS = (4, 3)
    sees_copies = False

    def start(self) -> bool:
        self.monitoring = monitoring = vars(sys)["monitoring"]
        free = [tool for tool in self.UNRESERVED_TOOLS if monitoring.get_tool(tool) is None]
        if free:
            self.tool, self.callback = free[0], self.on_event
            self.events = (monitoring.events.PY_START, monitoring.events.PY_RESUME)
            monitoring.use_tool_id(self.tool, self.NAME)
            self.is_intact()
        return bool(free)

    def on_event(self, code: CodeType, _: int) -> None:
        # `DISABLE` can be undone only for all code and all tools at once.
        self.set_events(code, 0)
        self.fire(code, sys._getframe(1))

    def arm(self, handle: CodeType) -> None:
        self.set_events(handle, sum(self.events))

    def set_events(self, code: CodeType, events: int) -> None:
        if self.monitoring.get_tool(self.tool) == self.NAME:
            self.monitoring.set_local_events(self.tool, code, events)

    def watch(self, module: CodeType) -> bool:
        for code in filter(is_function, codes_in(module)):
            self.arm(code)
        return True

    def is_intact(self) -> bool:
        if self.monitoring.get_tool(self.tool) != self.NAME:
            return False
        register = self.monitoring.register_callback
        earlier = [register(self.tool, event, self.callback) for event in self.events]
        return all(callback is self.callback for callback in earlier)


class Profiler(Hook):
    """`sys.setprofile`, which any Python has. It slows every call."""

    def start(self) -> None:
        self.quiet: set[tuple[str, int, str]] = set()
        self.callback = self.on_event
        threading.setprofile(self.callback)
        sys.setprofile(self.callback)

    def on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            code = frame.f_code
            handle = (code.co_filename, code.co_firstlineno, code.co_name)
            if handle not in self.quiet:
                self.quiet.add(handle)
                if is_function(code) and self.find(code.co_filename):
                    self.fire(handle, frame)

    def arm(self, handle: tuple[str, int, str]) -> None:
        self.quiet.discard(handle)

    def is_intact(self) -> bool:
        hooks = (sys.getprofile(), vars(threading)["_profile_hook"])
        return all(hook is self.callback for hook in hooks)


def start_hook(
    find: Callable[[str], str | None],
    report: Callable[[FrameType], Next],
    assume_ran: Callable[[CodeType], None],
) -> Hook:
    if hasattr(sys, "monitoring"):
        monitor = Monitor(find, report)
        if monitor.start():
            return monitor
    elif sys.implementation.cache_tag == "cpython-311" and not os.environ.get(
        "CI_DRIVER_NO_PROBES"
    ):
        from ci_driver_tracer_probes import Probes

        probes = Probes(find, report)
        probes.start(assume_ran)
        return probes
    profiler = Profiler(find, report)
    profiler.start()
    return profiler
