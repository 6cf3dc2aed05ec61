"""Hears functions run on Python 3.11, by adding a few instructions to those of watched files.

There a profile hook would slow all code severalfold, and `sys.monitoring` does not exist yet. The
probes are added as a module is imported, and never reach a .pyc file.
"""

from __future__ import annotations

import bisect
import sys
from importlib.machinery import SourceFileLoader
from opcode import hasjrel, opmap, opname
from types import CodeType, FunctionType
from typing import Any, Callable, Iterator

from ci_driver_tracer_hooks import Hook, is_function

RESUME, EXTENDED_ARG = opmap["RESUME"], opmap["EXTENDED_ARG"]
JUMP_DIRECTIONS = {op: -1 if "BACKWARD" in opname[op] else 1 for op in hasjrel}
# Objects/locations.md and Objects/exception_handling_notes.txt in CPython describe the tables.
FIRST_BYTE, MORE_BYTES, SIX_BITS = 0x80, 0x40, 0x3F
NO_LOCATION, SAME_LINE = FIRST_BYTE | 15 << 3, FIRST_BYTE | 13 << 3


class Probe(bytearray):
    """A constant of a function, which then starts with `if probe: iter(probe)`.

    It is armed if it is not empty, which Python tests without a call. If the function is pickled
    or marshalled, it turns into bytes, for which that statement does nothing.
    """

    __slots__ = ("hook", "original")
    hook: Hook
    original: CodeType

    def __iter__(self) -> Iterator[int]:
        self.clear()
        self.hook.fire(self, sys._getframe(1))
        return iter(())

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __repr__(self) -> str:
        return "<probe>"

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return bytes, ()


def instruction(name: str, argument: int = 0) -> bytes:
    parts = argument.to_bytes((argument.bit_length() + 7) // 8 or 1, "big")
    prefixes = (byte for part in parts[:-1] for byte in (EXTENDED_ARG, part))
    return bytes([*prefixes, opmap[name], parts[-1]])


def probe_instructions(constant: int) -> bytes:
    load = instruction("LOAD_CONST", constant)
    fire = load + instruction("GET_ITER") + instruction("POP_TOP")
    return load + instruction("POP_JUMP_FORWARD_IF_FALSE", len(fire) // 2) + fire


class Insertion:
    """Puts the same instructions before each of `places`. All count in units of two bytes."""

    def __init__(self, places: list[int], added: bytes) -> None:
        self.places = places
        self.added = added
        self.size = len(added) // 2

    def moved(self, place: int) -> int:
        return place + self.size * bisect.bisect_right(self.places, place)

    def bytecode(self, old: bytes) -> bytes:
        """Raises OverflowError if a jump would need a longer instruction."""
        new = bytearray(old)
        if len(self.places) > 1:  # Nothing jumps over the first.
            for place, op in enumerate(old[::2]):
                if op in JUMP_DIRECTIONS:
                    first = place
                    while old[2 * first - 2] == EXTENDED_ARG:
                        first -= 1
                    argument = slice(2 * first + 1, 2 * place + 2, 2)
                    target = place + 1 + JUMP_DIRECTIONS[op] * int.from_bytes(old[argument], "big")
                    distance = abs(self.moved(target) - self.moved(place) - 1)
                    new[argument] = distance.to_bytes(place - first + 1, "big")
        for place in reversed(self.places):
            new[2 * place : 2 * place] = self.added
        return bytes(new)

    def line_table(self, old: bytes) -> bytes:
        """Keeps the probes from causing a line event, which coverage.py would see."""
        new, pending, place = bytearray(), self.places[::-1], 0
        for at, byte in enumerate(old):
            if byte & FIRST_BYTE:
                if place >= pending[-1]:
                    is_start = pending.pop() == self.places[0]
                    length = self.size - 1
                    new += bytes([NO_LOCATION | length] if is_start else [SAME_LINE | length, 0])
                    if not pending:
                        return bytes(new) + old[at:]
                place += (byte & 7) + 1
            new.append(byte)
        return bytes(new)

    def exception_table(self, old: bytes) -> bytes:
        numbers, number = [], 0
        for byte in old:
            number = number << 6 | byte & SIX_BITS
            if not byte & MORE_BYTES:
                numbers.append(number)
                number = 0
        new = bytearray()
        for at in range(0, len(numbers), 4):
            start, length, target, depth = numbers[at : at + 4]
            begin, first = self.moved(start), len(new)
            for number in (begin, self.moved(start + length) - begin, self.moved(target), depth):
                shifts = range(max(number.bit_length() - 1, 0) // 6 * 6, -1, -6)
                new.extend(number >> by & SIX_BITS | (MORE_BYTES if by else 0) for by in shifts)
            new[first] |= FIRST_BYTE
        return bytes(new)


class Probes(Hook):
    def start(self, assume_ran: Callable[[CodeType], None]) -> None:
        self.assume_ran = assume_ran
        self.modules: dict[str, CodeType] = {}  # The last that got probes, for each file.
        get_code = SourceFileLoader.get_code

        def get_code_with_probes(loader: SourceFileLoader, name: str) -> CodeType | None:
            code = get_code(loader, name)
            return code and self.prepare(code)

        def exec_with_probes(code: CodeType, names: dict[str, Any]) -> None:
            __tracebackhide__ = True
            exec(self.prepare(code), names)

        setattr(SourceFileLoader, "get_code", get_code_with_probes)  # noqa: B010
        # pytest has a loader of its own for test modules.
        if "_pytest.assertion.rewrite" in sys.modules:
            vars(sys.modules["_pytest.assertion.rewrite"])["exec"] = exec_with_probes

    def prepare(self, module: CodeType) -> CodeType:
        if self.find(module.co_filename):
            module = self.modules[module.co_filename] = self.with_probes(module)
        return module

    def with_probes(self, code: Any) -> Any:
        constants = [
            self.with_probes(each) if isinstance(each, CodeType) else each
            for each in code.co_consts
        ]
        if not is_function(code):
            return code.replace(co_consts=tuple(constants))
        old, added = code.co_code, probe_instructions(len(constants))
        operations = old[::2]
        places = [operations.index(RESUME) + 1]
        if operations.count(RESUME) > 1:  # A generator may go on in another test.
            places = [place + 1 for place, op in enumerate(operations) if op == RESUME]
        insertion = Insertion(places, added)
        try:
            bytecode = insertion.bytecode(old)
        except OverflowError:
            self.assume_ran(code)
            return code.replace(co_consts=tuple(constants))
        probe = Probe(1)
        probe.hook, probe.original = self, code
        return code.replace(
            co_code=bytecode,
            co_consts=(*constants, probe),
            co_stacksize=code.co_stacksize + 1,
            co_linetable=insertion.line_table(code.co_linetable),
            co_exceptiontable=insertion.exception_table(code.co_exceptiontable),
        )

    def arm(self, handle: Probe) -> None:
        handle.append(0)

    def watch(self, module: CodeType) -> bool:
        return self.modules.get(module.co_filename) is module

    def release(self, function: FunctionType) -> None:
        probe = function.__code__.co_consts[-1:]
        if probe and isinstance(probe[0], Probe):
            function.__code__ = probe[0].original
