"""The share of a small model's training time that is spent outside compiled code.

python benchmarks/python_overhead.py
"""

import tempfile
import time
from unittest import mock

import jax

import banach
from banach.training.executors.on_device import OnDevice
from machine import describe, table_head

DATA = ["data.samples=200", "data.test_samples=10", "data.resolution=64"]
CASES = {
    "PCA-Net": ("pca-net", []),
    "PCA-Net, one layer of 16": (
        "pca-net",
        ["approximator={kind: mlp, width: 16, layers: 1}", "training.epochs=10000"],
    ),
    "FNO of width 8": ("burgers", ["encoder.width=8", "training.epochs=150"]),
}


class Stopwatch(banach.Callback):
    """Times descent from the end of its compilation, and the compiled program within that."""

    def __init__(self) -> None:
        self.started = self.ended = self.compiled = 0.0

    def watch(self, executor: OnDevice) -> None:
        program = executor.program

        def timed(*arguments):
            began = time.perf_counter()
            self.started = self.started or began
            results = jax.block_until_ready(program(*arguments))
            self.compiled += time.perf_counter() - began
            return results

        executor.program = timed

    def close(self) -> None:
        self.ended = time.perf_counter()


def measure(name: str, overrides: list[str]) -> tuple[int, float, float]:
    """The epochs, the seconds of descent with checkpoints and progress, and Python's share."""
    stopwatch, make = Stopwatch(), OnDevice.__init__

    def watched(executor, *arguments):
        make(executor, *arguments)
        stopwatch.watch(executor)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(OnDevice, "__init__", watched):
        model = banach.train(name, folder, overrides=DATA + overrides, observers=[stopwatch])
    assert stopwatch.started, "the model is too large for the compiled loop"
    seconds = stopwatch.ended - stopwatch.started
    return len(model.metadata.history), seconds, 1 - stopwatch.compiled / seconds


def main() -> None:
    print(describe("banach", "jax"))
    print(table_head("Model", "Epochs", "Seconds", "In Python"))
    for label, case in CASES.items():
        epochs, seconds, share = measure(*case)
        print(f"| {label} | {epochs} | {seconds:.1f} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main()
