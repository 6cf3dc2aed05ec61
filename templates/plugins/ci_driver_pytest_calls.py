"""The fields of a keys file that say which functions each test called in the dry run.

The first line has `functions`, a table of all that any test called, as lines by file, and `shared`,
those that count as called by every test. A test's line has `calls`. Both are compressed bitmaps
over the table. None of this is part of a key.
"""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any, Iterable

from ci_driver_tracer_files import Entry


def by_file(entries: Iterable[Entry]) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for path, line in sorted(entries):
        lines.setdefault(path, []).append(line)
    return lines


def entries_of(lines: dict[str, list[int]]) -> set[Entry]:
    return {(path, line) for path, numbers in lines.items() for line in numbers}


class Table:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.places: dict[Any, int] = {entry: place for place, entry in enumerate(sorted(entries))}

    def __contains__(self, entry: object) -> bool:
        return entry in self.places

    def pack(self, entries: Iterable[Entry]) -> str:
        bits = bytearray(len(self.places) // 8 + 1)
        for entry in entries:
            bits[self.places[entry] // 8] |= 1 << self.places[entry] % 8
        return base64.b64encode(zlib.compress(bits)).decode()

    def unpack(self, text: object) -> Calls:
        try:
            return Calls(self, zlib.decompress(base64.b64decode(str(text))))
        except (ValueError, zlib.error):
            return Calls(self, b"")


class Calls:
    def __init__(self, table: Table, bits: bytes) -> None:
        self.places = table.places
        self.bits = int.from_bytes(bits, "little")

    def __contains__(self, entry: object) -> bool:
        return entry in self.places and bool(self.bits >> self.places[entry] & 1)


class DryCalls:
    """What a keys file vouches for. One that cannot be read vouches for nothing."""

    def __init__(self, path: str | None) -> None:
        self.keys: dict[str, str] = {}  # Those that were made from notes.
        self.packed: dict[str, object] = {}
        first: dict[str, Any] = {}
        try:
            with open(path or "", "rb") as file:
                for line in map(json.loads, filter(bytes.strip, file)):
                    first = line if "functions" in line else first
                    if str(line.get("key")).startswith("notes:"):
                        self.keys[line["test"]] = line["key"]
                        self.packed[line["test"]] = line.get("calls")
            self.table = Table(entries_of(first.get("functions", {})))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.keys, self.table = {}, Table(())
        self.shared = self.table.unpack(first.get("shared"))

    def of(self, test: str) -> Calls:
        calls = self.table.unpack(self.packed[test])
        calls.bits |= self.shared.bits
        return calls
