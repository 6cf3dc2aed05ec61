"""Loads the `lit` recipe's plug-in into whichever Python turns out to run lit.

lit has no plug-ins of its own, and the recipe's `command` may be any wrapper. So this folder is put
on PYTHONPATH, where Python looks for this module as it starts.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))


class LitFinder:
    """Waits for the import of `lit.main`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "lit.main":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_extend(module: ModuleType) -> None:
            execute(module)
            importlib.import_module("ci_driver_lit").extend(module)

        spec.loader.exec_module = execute_and_extend
        found: ModuleSpec = spec
        return found


def load_hidden_module() -> None:
    """Runs the `sitecustomize` that this one stands before, if there is one."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    ours = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, LitFinder())
load_hidden_module()
