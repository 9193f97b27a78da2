"""One 3D sample on one device, and divided among four: the loss, and the memory on each.

    python benchmarks/divided_fields.py [POINTS]

Without four accelerators, the devices are parts of the CPU. Memory is XLA's own count for the
compiled step, with the weights, the optimiser and the data.
"""

import sys

import jax
import numpy as np

import banach
from banach.runtime.devices import find_devices, running_on
from banach.runtime.hardware import Hardware
from banach.spec.loading import with_data
from banach.training.executors.base import Dispatch
from banach.training.executors.on_device import OnDevice
from banach.training.executors.plans import Plan
from banach.training.executors.step import Step
from banach.training.executors.workload import Workload
from banach.training.preparation import phases_of, prepare
from machine import describe, table_head

DEVICES = 4


def measure(points: int, devices: int) -> tuple[np.ndarray, int]:
    """The losses of three steps, and the bytes that they need on each device."""
    spec = {
        "input": {"domain": dict.fromkeys("xyz", (0, 1))},
        "encoder": {"kind": "lift", "width": 16},
        "approximator": {"kind": "fno", "rank": 32},
        "decoder": "project",
        "data": {"test": 0},
        "hardware": {"devices": devices},
        "training": {"batch_size": 1, "validation": 0, "optimizer": "adamw"},
    }
    inputs = np.random.default_rng(0).standard_normal((2, points, points, points), np.float32)
    setup = prepare(with_data(spec, (inputs, np.tanh(inputs))))
    with running_on(setup.spec.hardware):
        step = Step(setup.operator, *phases_of(setup.spec, setup.splits))
        executor = OnDevice(Workload(step), Plan(1, 1, 1, divides_fields=devices > 1))
        dispatch = Dispatch(0, np.full(4, 0.5), np.zeros(3, bool), np.inf)
        outcome = executor.run(step.weights, step.initial_optimizer(step.weights), dispatch)
    return sum(jax.tree.leaves(outcome.terms)), executor.peak_bytes


if __name__ == "__main__":
    find_devices(Hardware(devices=DEVICES))
    points = int(sys.argv[1]) if sys.argv[1:] else 64
    print(describe(banach.__name__, "jax"))
    print(table_head("Devices", "Losses", "Memory on each, MB"))
    for count in (1, DEVICES):
        losses, size = measure(points, count)
        print(f"| {count} | {', '.join(f'{each:.6f}' for each in losses)} | {size / 1e6:.0f} |")
