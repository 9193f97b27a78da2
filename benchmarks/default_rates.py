"""Whether each method's default learning rate is its best, on three small problems.

    python benchmarks/default_rates.py [METHOD...]

The errors are on the validation split, since defaults are chosen by them. The problems are small,
so that a few seconds give a run hundreds of steps.
"""

import sys

import numpy as np

import banach
from machine import describe, table_head
from methods import Case

METHODS = ("fno", "ffno", "galerkin-transformer", "resnet", "unet", "deeponet", "slice-attention")
PROBLEMS = {
    "Burgers": Case("burgers", (), (), ("data.resolution=64",), 16),
    "ECG": Case("iae-ecg", (), (), ("data.resolution=250", "data.samples=2000"), 16),
    "Scattering": Case(
        "iae-scattering",
        (),
        (),
        ("data.frequency=2*pi", "data.width=0.1", "data.resolution=12", "data.samples=1000"),
        16,
    ),
}
FACTORS = (0.4, 1, 2.5)
TRAINING = "training={minutes: 0.13, epochs: 10000, calibration: 0, validation: 0.1}"


def validation_error(spec: banach.Spec, rate: float) -> float:
    overrides = [TRAINING, f"training.learning_rate={rate}"]
    try:
        model = banach.train(spec, overrides=overrides, quiet=True)
    except banach.BanachError:  # it diverged
        return np.inf
    return min(epoch.validation_error for epoch in model.metadata.history)


if __name__ == "__main__":
    print(describe("banach", "jax"))
    print(table_head("Method", "Rate", *PROBLEMS, "Geometric mean"))
    for method in sys.argv[1:] or METHODS:
        specs = [case.spec(method) for case in PROBLEMS.values()]
        for factor in FACTORS:
            rate = factor * specs[0].approximator.recipe.learning_rate
            errors = [validation_error(spec, rate) for spec in specs]
            cells = " | ".join(f"{each:.3g}" for each in (*errors, np.exp(np.log(errors).mean())))
            print(f"| `{method}` | {rate:.2g} | {cells} |", flush=True)
