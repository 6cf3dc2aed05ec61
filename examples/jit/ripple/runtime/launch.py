"""The only code that uses IREE. It imports it late, so that a dry run does without."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import Program

Array = NDArray[Any]


def build(program: Program) -> bytes:
    from iree.compiler.tools import compile_str

    return bytes(compile_str(program.mlir, extra_args=list(program.flags)))


@functools.cache
def open_device(driver: str) -> Any:
    from iree.runtime import Config

    return Config(driver)


@functools.cache
def load(program: Program) -> Any:
    from iree.runtime import VmModule, load_vm_module

    device = open_device(program.driver)
    module = VmModule.copy_buffer(device.vm_instance, build(program))
    return load_vm_module(module, device)[program.entry]


def download(buffer: Any) -> Array:
    """A copy, since the device's memory goes with the buffer."""
    return np.array(buffer.to_host())


def launch(program: Program, matrices: list[Array]) -> Array:
    function = load(program)
    result = download(function(*matrices))
    if result.size != program.result.size:
        raise RuntimeError(f"{program.entry} gave {result.shape}, and not {program.result}")
    return result
