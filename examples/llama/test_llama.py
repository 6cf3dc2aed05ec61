"""Runs the compiled toy Llama's prefill with its real weights."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

# The prompt and its cross entropy are those of iree-org/iree-test-suites.
TOKENS = [0, 208, 214, 29, 19, 86, 176, 120, 120, 80, 120, 208, 37, 157, 191, 137]
CROSS_ENTROPY = 0.589
PADDED_LENGTH = 32
DEVICE = os.environ["LLAMA_DEVICE"]


def prefill(device: str, folder: Path) -> NDArray[np.float64]:
    """The logits for the token after each of TOKENS."""
    padded = TOKENS + [0] * (PADDED_LENGTH - len(TOKENS))
    logits = folder / f"{device}.npy"
    subprocess.run(
        [
            "iree-run-module",
            f"--device={device}",
            f"--module={os.environ['LLAMA_MODULE']}",
            f"--parameters=model={os.environ['LLAMA_WEIGHTS']}",
            "--function=prefill_bs1",
            f"--input=1x{PADDED_LENGTH}xi64={' '.join(map(str, padded))}",
            f"--input=1xi64={len(TOKENS)}",
            "--input=1x1xi64=0",  # The sequence's one page of the cache.
            "--input=128x24576xf16=0",  # The cache.
            f"--output=@{logits}",
        ],
        check=True,
    )
    return np.asarray(np.load(logits)[0, : len(TOKENS)], dtype=np.float64)


def test_cross_entropy(tmp_path: Path) -> None:
    logits = prefill(DEVICE, tmp_path)[:-1]
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    entropy = -log_probabilities[np.arange(len(logits)), TOKENS[1:]].mean()
    print(f"cross entropy: {entropy:.4f}")
    assert entropy == pytest.approx(CROSS_ENTROPY, rel=0.1)


@pytest.mark.skipif(DEVICE != "local-task", reason="only a CPU module can run on one thread")
def test_threads_do_not_change_the_logits(tmp_path: Path) -> None:
    np.testing.assert_array_equal(prefill("local-sync", tmp_path), prefill(DEVICE, tmp_path))
