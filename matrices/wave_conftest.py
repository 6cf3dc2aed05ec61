"""Keys Wave's GPU tests for wave.yaml. In Wave it would be tests/kernel/conftest.py.

A test notes what it hands to native code: MLIR and flags for IREE, what Water and waveasm made, and
each launch. A dry run notes the same with no GPU, and goes on to the test's end.
"""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import iree.runtime
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map
from wave_lang.kernel.wave import compile as kernels
from wave_lang.kernel.wave import execution_engine
from wave_lang.kernel.wave.utils import compile_utils
from wave_lang.runtime.launch import Launchable

DRY_RUN = os.environ.get("CI_DRIVER_DRY_RUN") == "1"
IS_NOTING = "CI_DRIVER_NOTES" in os.environ
WORKSPACE = str(Path(__file__).parents[2])

# A test that notes nothing takes a GPU runner for any change to the compiler. So these run on a
# CPU, and those that only check a reference written in torch say so.
NEEDS_NO_GPU = ("wave_sim_test", "wave_utils_test", "test_water", "test_subprocess_protocol")
COMPILES_NOTHING = ("test_moe_align_block_size", "testAttentionOpsReference")

sources: dict[str, str] = {}  # For each binary that IREE made, its MLIR and flags. All are digests.
arguments: list[int] = []  # The addresses of the tensors that the kernel was called with.


def digest(data: str | bytes) -> str:
    if isinstance(data, str):
        data = data.replace(WORKSPACE, "").encode()
    return hashlib.sha256(data).hexdigest()


def note(*words: object) -> None:
    with open(os.environ["CI_DRIVER_NOTES"], "a") as notes:
        print(*words, file=notes)


def origin(binary: bytes) -> str:
    return sources.get(digest(binary), digest(binary))


def position(address: int) -> int | None:
    return arguments.index(address) if address in arguments else None


def describe(values: Any) -> list[object]:
    return [
        (position(v.data_ptr()), v.dtype, v.shape, v.stride()) if torch.is_tensor(v) else v
        for v in values
    ]


def before(owner: Any, name: str, hook: Callable[..., None]) -> None:
    original = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        hook(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, call)


def compile_with_iree(
    mlir: str, extra_args: list[str], compile_str: Any = compile_utils.compile_str
) -> bytes:
    """IREE's wheels count for every test, so its input can stand for its slow output."""
    dumps = dict(flag.split("-to=") for flag in extra_args if "-to=" in flag)
    flags = [flag.split("-to=")[0] for flag in extra_args]
    note("compile", digest(mlir), *flags)
    source = digest(repr([mlir, flags]))
    binaries = dumps.get("--iree-hal-dump-executable-binaries")
    if DRY_RUN and "--iree-hal-dump-executable-intermediates" not in dumps:  # Tests read those.
        module = source.encode()
        if binaries:
            Path(binaries).mkdir(parents=True, exist_ok=True)
            Path(binaries, "kernel.hsaco").write_bytes(module)
    else:
        module = compile_str(mlir, extra_args=extra_args)
    sources[digest(module)] = source
    for binary in Path(binaries).glob("*.hsaco") if binaries else []:
        sources[digest(binary.read_bytes())] = source
    return module


def note_call(_kernel: object, *args: Any, **_: Any) -> None:
    WithoutGpu.has_launched = True
    arguments[:] = [arg.data_ptr() for arg in args if torch.is_tensor(arg)]
    note("call", *describe(args))


def note_launch(_launchable: object, *args: Any, outputs: Any = (), **_: Any) -> None:
    note("launch", *describe([*args, *outputs]))
    arguments.clear()  # The next tensor at one of these addresses may be another.


def note_runtime_launch(_info: object, addresses: Any, *numbers: Any) -> None:
    note("launch", *map(position, addresses), *map(list, numbers))
    arguments.clear()


def note_water_module(
    _kernel: object, _options: object, module: object, *_: Any, **__: Any
) -> None:
    llvm = Path(WORKSPACE, "water/llvm-sha.txt").read_text()  # It compiles the module's launch.
    note("water", digest(str(module)), llvm.strip())


def take_notes() -> None:
    import wave_runtime

    compile_utils.compile_str = compile_with_iree
    before(kernels.WaveKernel, "invoke", note_call)

    # IREE's runtime.
    before(iree.runtime.VmModule, "copy_buffer", lambda _, module: note("load", origin(module)))
    before(Launchable, "from_vm_module", lambda _, **entry: note("enter", entry))
    before(Launchable, "__call__", note_launch)

    # Wave's own, which also loads what waveasm made.
    before(wave_runtime, "load_binary", lambda f, name: note(name, origin(Path(f).read_bytes())))
    before(wave_runtime, "KernelLaunchInfo", lambda _stream, _kernel, *grid: note("grid", *grid))
    before(wave_runtime, "launch", note_runtime_launch)

    # Water's, whose modules hold both the kernel and its launch.
    water = kernels.WaveKernelExecutionEngine
    before(water, "__init__", note_water_module)
    before(water, "invoke", note_call)


def is_meta(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.is_meta)


def off_the_gpu(value: Any) -> Any:
    return "cpu" if isinstance(value, (str, torch.device)) and "cuda" in str(value) else value


def to_meta(value: Any) -> Any:
    if torch.is_tensor(value):
        return value.to("meta")
    return "meta" if isinstance(value, (str, torch.device)) and str(value) == "cpu" else value


class WithoutGpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Keeps tensors on the CPU. Large ones, and all that is computed from them, hold no data."""

    has_launched = False  # From then on, a condition on tensors judges a kernel that never ran.

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.device:
            return func(*args, **kwargs or {})
        args, kwargs = tree_map(off_the_gpu, (args, kwargs or {}))
        if func.__name__ in ("cuda", "cpu"):
            return args[0]
        if func.__name__ == "__bool__" and (self.has_launched or is_meta(args[0])):
            return True
        if any(map(is_meta, tree_leaves((args, kwargs)))):
            if func.__name__ == "item":
                return 0
            if func.__name__ == "data_ptr":
                return args[0].untyped_storage()._cdata + args[0].storage_offset()
            args, kwargs = tree_map(to_meta, (args, kwargs))
        result = func(*args, **kwargs)
        large = torch.is_tensor(result) and result.is_floating_point() and result.numel() > 2**18
        return to_meta(result) if large else result


def fake_launch(launchable: Any, *_: Any, outputs: Any = (), **__: Any) -> Any:
    if not hasattr(launchable, "loaded"):
        launchable.loaded = launchable._loader(MagicMock())
    return outputs[0] if len(outputs) == 1 else outputs


def fake_the_gpu() -> None:
    WithoutGpu().__enter__()
    torch.cuda.is_available = lambda: True
    torch.cuda.device_count = lambda: 1
    torch.cuda.synchronize = torch.cuda.empty_cache = lambda *_: None
    torch.cuda.current_stream = lambda *_: SimpleNamespace(cuda_stream=0)
    # No kernel ran, so there is nothing to compare.
    torch.testing.assert_close = torch.allclose = torch.equal = lambda *_, **__: True

    iree.runtime.VmModule.copy_buffer = MagicMock()
    Launchable.__call__ = fake_launch
    sys.modules["wave_runtime"] = MagicMock(Int64Vector=list, load_binary=lambda *_: (0, 0))
    execution_engine.get_execution_engine = lambda: MagicMock(lookup=lambda *_: 0)
    kernels.WaveKernelExecutionEngine.invoke = lambda *_: None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_gpu: runs on the CPU platform")


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.path.stem in NEEDS_NO_GPU:
        item.add_marker("no_gpu")


@pytest.fixture(autouse=IS_NOTING)
def start_afresh() -> None:
    """A kernel that an earlier test left in a cache would be missing from this test's notes."""
    WithoutGpu.has_launched = False
    for name, module in list(sys.modules.items()):
        if name.startswith("wave_lang.kernel.wave."):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()


def pytest_runtest_call(item: pytest.Item) -> None:
    if IS_NOTING and item.name.startswith(COMPILES_NOTHING):
        note("torch only")


if DRY_RUN:
    fake_the_gpu()
if IS_NOTING:
    take_notes()
