"""All that Ripple does for ci-driver."""

import hashlib
import os

from ..compiler import Program
from ..compiler.emitter import Type


def is_dry_run() -> bool:
    return os.environ.get("CI_DRIVER_DRY_RUN") == "1"


def note_launch(program: Program, types: tuple[Type, ...]) -> None:
    """Adds to the running test's key. A change to the compiler that shows nowhere here is taken
    to be harmless, so each field of the program is noted."""
    if path := os.environ.get("CI_DRIVER_NOTES"):
        with open(path, "a") as notes:
            print("mlir", hashlib.sha256(program.mlir.encode()).hexdigest(), file=notes)
            print("flags", *program.flags, file=notes)
            print("launch", program.driver, program.entry, types, repr(program.result), file=notes)
