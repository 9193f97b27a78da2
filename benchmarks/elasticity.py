"""The Elasticity benchmark, regenerated on given shapes: the test error by node.

    python benchmarks/elasticity.py theta.npy 55

The first 1000 rows of the file train, and the last 200 test. Further arguments override the
bundled spec, as in `encoder.width=64`.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import banach
from banach.operator import apply_to_all


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", type=Path, help="the holes' coefficients, of shape (hole, 10)")
    parser.add_argument("minutes", type=float, help="the time budget of training")
    parser.add_argument("overrides", nargs="*", help="changes to the spec")
    parser.add_argument("--out", type=Path, help="a folder to save the model in")
    arguments = parser.parse_args()
    overrides = [
        f"data.shapes={arguments.shapes.resolve()}",
        f"training.minutes={arguments.minutes}",
        "training.calibration=0",
        *arguments.overrides,
    ]
    spec = banach.load_spec("elasticity", overrides)

    start = time.perf_counter()
    model = banach.train(spec, arguments.out)
    minutes = (time.perf_counter() - start) / 60

    test = spec.data.test_pairs(spec.problem, None)
    truth = test.outputs.values[:, 0]
    predicted = apply_to_all(model.operator, test.inputs, test.outputs.mesh)[:, 0]
    errors = np.linalg.norm(predicted - truth, axis=1) / np.linalg.norm(truth, axis=1)
    print(f"{minutes:.1f} minutes, with data and compilation")
    print(f"Relative L2 error by node, on {len(errors)} test plates: {errors.mean():.5f}")
    print(f"Median {np.median(errors):.5f}, worst {errors.max():.5f}")


if __name__ == "__main__":
    main()
