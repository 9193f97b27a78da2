"""How often a rollout's 90% interval holds the whole true state, on fresh chaotic runs.

python benchmarks/rollout_intervals.py
"""

import numpy as np

import banach

SPEC = {
    "input": {"domain": {"x": [0, 32]}, "periodic": True},
    "encoder": {"kind": "lift", "width": 16},
    "approximator": "gated-filters",
    "decoder": "affine",
    "data": {
        "kind": "kuramoto-sivashinsky",
        "resolution": 64,
        "warmup": 25,
        "frames": 21,
        "samples": 60,
        "calibration_samples": 200,
        "test_samples": 500,
    },
    "training": {"epochs": 10},
}

if __name__ == "__main__":
    model = banach.train(SPEC, quiet=True)
    runs = model.spec.data.test_pairs(model.spec.problem, None).trajectories
    states = runs.states.read(np.arange(21))[:, :, 0]
    predicted, lower, upper = model.rollout(states[:, 0], 20, interval=0.9)
    holds = ((lower <= states[:, 1:]) & (states[:, 1:] <= upper)).all(axis=2)
    for step in (1, 5, 10, 20):
        width = (upper - predicted)[0, step - 1, 0]
        print(
            f"step {step}: ±{width:.2g} covers {holds[:, step - 1].mean():.1%} of {len(runs)} runs"
        )
