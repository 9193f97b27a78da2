"""Poisson's equation round a moving hole, from the shape alone: the error by node.

    python benchmarks/holed_poisson.py holed_poisson.npz

The file is PINA's (tutorial 22): `points`, `triangles`, `u`, and the hole's position in `params`.
For each of a few random splits, `banach init` sees 30% of the shapes and chooses the method, which
is then scored on the other 70%. It never sees `params`. A thin-plate spline in them is the peer.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator

import banach
from banach.geometry import CellMesh

TRAINING_SHARE = 0.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the npz file")
    parser.add_argument("--splits", type=int, default=5, help="the number of random splits")
    parser.add_argument("--minutes", default="0.2", help="how long `init` tries each network")
    arguments = parser.parse_args()
    data = np.load(arguments.data)
    points, triangles, holes, u = (data[key] for key in ("points", "triangles", "params", "u"))

    for seed in range(arguments.splits):
        order = np.random.default_rng(seed).permutation(len(u))
        known, new = np.split(order, [round(TRAINING_SHARE * len(u))])
        with tempfile.TemporaryDirectory() as folder:
            file, spec = Path(folder, "shapes.npz"), Path(folder, "spec.yaml")
            np.savez(file, points=points[known], triangles=triangles, u=u[known])
            options = ["--output", "u", "--out", str(spec), "--minutes", arguments.minutes]
            command = [sys.executable, "-m", "banach", "init", str(file), *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            # The test shapes are kept apart here, so all of the 30% can train.
            overrides = ["data.test=0", "training.validation=0", "training.calibration=0"]
            model = banach.train(banach.load_spec(spec, overrides), quiet=True)
        meshes = [CellMesh.of_array(each, triangles) for each in points[new]]
        predicted = np.reshape(model.predict(None, input_points=meshes), u[new].shape)
        spline = RBFInterpolator(holes[known], u[known])(holes[new])

        norms = np.linalg.norm(u[new], axis=1)
        ours, peer = (np.linalg.norm(each - u[new], axis=1) / norms for each in (predicted, spline))
        method = f"{model.spec.encoder.kind} and {model.spec.approximator.kind}"
        print(f"Split {seed}: {ours.mean():.3%} with {method}; the spline has {peer.mean():.3%}")


if __name__ == "__main__":
    main()
