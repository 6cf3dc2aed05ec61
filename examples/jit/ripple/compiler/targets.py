"""How to compile for each kind of device, and which driver then runs the module."""

from dataclasses import dataclass

COMMON_FLAGS = ("--iree-input-type=none", "--mlir-disable-threading")


@dataclass(frozen=True)
class Target:
    driver: str
    flags: tuple[str, ...]


def find_target(name: str) -> Target:
    """`name` is "host", or an AMD GPU such as "gfx942"."""
    if name == "host":
        cpu = (
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=generic",
        )
        return Target("local-sync", COMMON_FLAGS + cpu)
    gpu = ("--iree-hal-target-device=hip", f"--iree-rocm-target={name}")
    return Target("hip", COMMON_FLAGS + gpu)
