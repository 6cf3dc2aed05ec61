"""Reads which shared libraries a program may load, without running it."""

from __future__ import annotations

import mmap
import os
import re
import struct
from typing import Iterator, NamedTuple

MAGIC = b"\x7fELF"
PT_LOAD, PT_DYNAMIC = 1, 2
DT_NEEDED, DT_STRTAB, DT_RPATH, DT_RUNPATH = 1, 5, 15, 29
LONGEST_PATH = 4096


class Links(NamedTuple):
    libraries: set[str]  # Names, or paths.
    folders: list[str]  # Where the program itself looks for them.


def read_links(path: str) -> Links:
    """Raises ValueError for an ELF file that is damaged."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        links = Links(set(mentioned_libraries(data)), [])
        try:
            for tag, text in dynamic_strings(data):
                if tag == DT_NEEDED:
                    links.libraries.add(text)
                else:
                    origin = os.path.dirname(os.path.realpath(path))
                    for folder in text.replace("${ORIGIN}", "$ORIGIN").split(":"):
                        links.folders.append(folder.replace("$ORIGIN", origin))
        except struct.error as error:
            raise ValueError(f"{path} is a damaged ELF file") from error
        return links


def mentioned_libraries(data: mmap.mmap) -> Iterator[str]:
    """Yields the strings that end like a library's name, since `dlopen` may be given them."""
    for ending in re.finditer(rb"\.so(?:\.\d+)*(?=\0)", data):
        before = data[max(0, ending.start() - LONGEST_PATH) : ending.end()]
        yield os.fsdecode(re.split(rb"[\0-\x1f]", before)[-1])


def dynamic_strings(data: mmap.mmap) -> Iterator[tuple[int, str]]:
    """Yields the entries of the dynamic section that name libraries, or where to look for them."""
    order = "<" if data[5:6] == b"\1" else ">"
    header, segment, entry = (
        ("32xQ14xHH", "I4xQQ8xQ", "qQ") if data[4:5] == b"\2" else ("28xI10xHH", "III4xI", "iI")
    )
    table, size, count = struct.unpack_from(order + header, data)
    segments = [struct.unpack_from(order + segment, data, table + i * size) for i in range(count)]

    entries: list[tuple[int, ...]] = []
    for kind, offset, _, length in segments:
        if kind == PT_DYNAMIC:
            entries += struct.iter_unpack(order + entry, data[offset : offset + length])
    strings = next((value for tag, value in entries if tag == DT_STRTAB), -1)
    for kind, offset, address, length in segments:
        if kind == PT_LOAD and address <= strings < address + length:
            for tag, value in entries:
                if tag in (DT_NEEDED, DT_RPATH, DT_RUNPATH):
                    start = offset + strings - address + value
                    yield tag, os.fsdecode(data[start : data.find(b"\0", start)])
