"""Describes the values of a test's parameters, for its identity and its key."""

from __future__ import annotations

import dataclasses
import enum
import os
import re
from typing import Any

import ci_driver_journal as journal

DEEPEST_VALUE = 6


def parameters_of(item: Any) -> dict[str, object]:
    return getattr(getattr(item, "callspec", None), "params", {})


def describe(value: object, depth: int = 0) -> str:
    """Describes a parameter in words that are the same in every process and on every machine."""

    def of(part: object) -> str:
        return describe(part, depth + 1) if depth < DEEPEST_VALUE else "..."

    if isinstance(value, (str, os.PathLike)):
        return journal.portable(str(value))
    if isinstance(value, enum.Enum):
        return str(value.name)
    if value is None or isinstance(value, (bytes, int, float, complex)):
        return repr(value)
    if isinstance(value, (tuple, list)):
        return "({})".format(",".join(map(of, value)))
    if isinstance(value, (set, frozenset, dict)):
        parts = value.items() if isinstance(value, dict) else value
        return "{{{}}}".format(",".join(sorted(map(of, parts))))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return of([getattr(value, field.name, None) for field in dataclasses.fields(value)])
    try:
        word = str(getattr(value, "__qualname__", None) or repr(value))
    except Exception:
        word = ""
    # `torch.float16` says which one it is. An address or a tensor's random numbers do not.
    return word if re.fullmatch(r"[A-Za-z_][\w.]*", word) else type(value).__name__
