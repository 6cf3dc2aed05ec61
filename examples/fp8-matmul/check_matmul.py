"""Runs a compiled FP8 matmul, and compares every element with NumPy's float64 product."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

SIZE = 4096
TYPES = {"f8E4M3FN": ml_dtypes.float8_e4m3fn, "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz}


def random_matrix(rows: int, fp8: str, seed: int) -> NDArray[np.generic]:
    """Multiples of 1/4 up to 2, which both FP8 types hold exactly.

    f32 sums their products exactly in any order, so an error is the kernel's and not rounding's.
    """
    quarters = np.random.default_rng(seed).integers(-8, 9, size=(rows, SIZE))
    return (quarters / 4).astype(TYPES[fp8])


def run_module(
    module: str, device: str, fp8: str, operands: list[NDArray[np.generic]]
) -> NDArray[np.float32]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.npy")
        command = ["iree-run-module", f"--device={device}", f"--module={module}"]
        command += ["--function=matmul", f"--output=@{result}"]
        for number, operand in enumerate(operands):
            raw = Path(folder, f"{number}.bin")
            raw.write_bytes(operand.tobytes())
            command.append(f"--input={len(operand)}x{SIZE}x{fp8}=@{raw}")
        if subprocess.run(command, check=False).returncode != 0:
            sys.exit("iree-run-module failed")
        return np.asarray(np.load(result), dtype=np.float32)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module")
    parser.add_argument("--device", required=True)
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--type", choices=TYPES, required=True)
    parser.add_argument("--tolerance", type=float, required=True)
    options = parser.parse_args()

    a = random_matrix(options.rows, options.type, seed=1)
    b = random_matrix(SIZE, options.type, seed=2)
    expected = a.astype(np.float64) @ b.astype(np.float64).T
    actual = run_module(options.module, options.device, options.type, [a, b])
    if actual.shape != expected.shape:
        sys.exit(f"the result's shape is {actual.shape}, not {expected.shape}")

    error = np.abs(actual - expected)
    wrong = np.argwhere(~(error <= options.tolerance))  # So written that a NaN is wrong.
    print(f"largest error: {error.max():g}")
    if len(wrong) > 0:
        row, column = wrong[0]
        print(f"{len(wrong)} of {error.size} elements are off by more than {options.tolerance:g}")
        print(f"[{row}, {column}] is {actual[row, column]:g}, not {expected[row, column]:g}")
    return 1 if len(wrong) > 0 else 0


if __name__ == "__main__":
    sys.exit(main())
