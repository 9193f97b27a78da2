"""Training on an HDF5 file larger than the memory it may use, beside the same steps in memory.

    python benchmarks/streaming.py FOLDER [GIGABYTES]

It writes the file into FOLDER, and deletes it afterwards. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from machine import describe

POINTS, BLOCK, BATCH, MINUTES = 128, 256, 20, 0.4


def write(path: Path, samples: int) -> None:
    waves = np.sin(np.outer(np.arange(1, 9), np.linspace(0, np.pi, POINTS))).astype(np.float32)
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        inputs, outputs = (file.create_dataset(k, (samples, POINTS, POINTS), "f4") for k in "au")
        for start in range(0, samples, BLOCK):
            fields = waves.T @ rng.standard_normal((BLOCK, 8, 8), np.float32) @ waves
            inputs[start : start + BLOCK], outputs[start : start + BLOCK] = fields, np.abs(fields)


def train(folder: Path, samples: int, *, stream: bool) -> tuple[float, float, float]:
    """Steps a second, peak memory in GB, and seconds in all."""
    arrays = {
        side: {"file": "fields.h5", "key": key, "select": {"sample": f":{samples}"}}
        for side, key in (("input", "a"), ("output", "u"))
    }
    spec = {
        "input": {"domain": {"x": [0, 1], "y": [0, 1]}},
        "encoder": {"kind": "lift", "width": 16},
        "approximator": "fno",
        "decoder": "project",
        "data": {"kind": "files", **arrays, "stream": stream, "test": 100 / samples},
        "training": {"minutes": MINUTES, "batch_size": BATCH, "validation": 0, "calibration": 0},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    started, model = time.perf_counter(), folder / str(stream)
    run = subprocess.Popen(
        [sys.executable, __file__, "--train", folder / "spec.json", model], stdout=subprocess.PIPE
    )
    _, status, usage = os.wait4(run.pid, 0)
    assert status == 0
    assert run.stdout is not None
    return float(run.stdout.read()), usage.ru_maxrss * 1024 / 1e9, time.perf_counter() - started


def train_and_count(spec: str, model: str) -> None:
    import banach
    from banach.training import run

    descend, records = run.descend, []

    def counting(*arguments):
        for state in descend(*arguments):
            records.append(state.record)
            yield state

    run.descend = counting
    banach.train(spec, model)
    banach.evaluate(model)
    print((records[-2].step - records[1].step) / (records[-2].seconds - records[1].seconds))


def main(parent: str, gigabytes: str = "10") -> None:
    print(describe("banach", "jax", "h5py"))
    samples = round(float(gigabytes) * 1e9 / (8 * POINTS**2) / BLOCK + 0.5) * BLOCK
    with tempfile.TemporaryDirectory(dir=parent) as name:
        write(path := Path(name, "fields.h5"), samples)
        streamed, in_memory = (
            train(Path(name), samples, stream=True),
            train(Path(name), 2048, stream=False),
        )
        print(f"file: {path.stat().st_size / 1e9:.1f} GB, {samples} pairs")
    for label, (rate, memory, seconds) in {
        "streamed": streamed,
        "2048 pairs in memory": in_memory,
    }.items():
        print(f"{label}: {rate:.2f} steps/s, {memory:.2f} GB, {seconds:.0f} s in all")
    print(f"speed: {streamed[0] / in_memory[0]:.0%} of that in memory")


if __name__ == "__main__":
    train_and_count(*sys.argv[2:]) if sys.argv[1] == "--train" else main(*sys.argv[1:])
