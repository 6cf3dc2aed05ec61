"""Starts the tracer in a Python that a test has started.

The pytest plug-in puts this folder on PYTHONPATH, where Python looks for this module as it starts.
"""

import contextlib
import importlib
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def load_hidden_module() -> None:
    """Runs the `sitecustomize` that this one stands before, if there is one."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    ours = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, ours)


def start_tracer(spool: str) -> None:
    sys.path.insert(0, os.path.dirname(HERE))
    try:
        importlib.import_module("ci_driver_tracer").start_in_child(spool)
    except Exception:  # This Python may be too old.
        with contextlib.suppress(OSError), open(spool, "a") as file:
            file.write(str([os.getpid()]) + "\n")
    finally:
        sys.path.remove(os.path.dirname(HERE))


if "CI_DRIVER_TRACER" in os.environ:
    start_tracer(os.environ["CI_DRIVER_TRACER"])
load_hidden_module()
