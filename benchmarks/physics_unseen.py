"""Equations that no default was tuned on, with `lift`, `fno` and `project` at their defaults.

    python benchmarks/physics_unseen.py MINUTES

The truth is the source `equation`'s. With 0 minutes, each run has its default length.
"""

import argparse

import banach
from machine import describe, table_head

LINE = {"x": [0, 1]}
STAGES = {"encoder": "lift", "approximator": "fno", "decoder": "project"}
PROBLEMS = {
    "A cubic reaction, with a Robin wall": {
        "input": {"domain": LINE, "channels": ["g"]},
        "output": {"channels": ["u"]},
        "physics": {
            "equations": ["-0.1*u_xx + u_x + u**3 = g"],
            "conditions": {"x_min": "u = 1", "x_max": "u_x + 2*u = 0"},
        },
        "data": {"kind": "equation", "test_samples": 20},
    },
    "Allen–Cahn, with insulated walls": {
        "input": {"domain": LINE, "channels": ["g"]},
        "output": {"domain": {"t": [0, 1], **LINE}, "channels": ["u"]},
        "physics": {
            "equations": ["u_t = 0.02*u_xx + u - u**3 + g"],
            "conditions": {"t_min": "u = 0", "boundary": "u_x = 0"},
        },
        "data": {"kind": "equation", "test_samples": 20, "resolution": [16, 40]},
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    minutes = parser.parse_args().minutes
    print(describe("banach", "jax"), end="\n\n")
    print(table_head("Equation", "Grid", "Seconds", "Error"))
    for name, sections in PROBLEMS.items():
        training = {"minutes": minutes or None, "calibration": 0}
        model = banach.train(STAGES | sections | {"training": training}, quiet=True)
        grid, seconds = model.operator.sampling.output, model.metadata.training_seconds
        print(
            f"| {name} | {grid} | {seconds:.0f} | {model.evaluate().relative_l2:.2%} |", flush=True
        )
