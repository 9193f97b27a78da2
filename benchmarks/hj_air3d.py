"""The Air3D game, against hj_reachability's own solution on a twice finer grid.

    python benchmarks/hj_air3d.py [--reference FILE.npy]

The reference takes about ten minutes. It is read from the file if that exists, and saved otherwise.
"""

import argparse
import time
from pathlib import Path

import hj_reachability as hj
import jax
import numpy as np

import banach

SHAPE, FINER = (51, 40, 50), (101, 79, 100)
TIME = -2.8
SPEC = {
    "input": {"domain": {"x": [-6, 20], "y": [-10, 10], "psi": [0, "2*pi"]}, "periodic": ["psi"]},
    "data": {
        "kind": "hamilton-jacobi",
        "system": {
            "dynamics": {
                "x": "-5 + 5*cos(psi) + evader*y",
                "y": "5*sin(psi) - evader*x",
                "psi": "pursuer - evader",
            },
            "control": {"box": {"evader": [-1, 1]}},
            "disturbance": {"box": {"pursuer": [-1, 1]}},
            "minimiser": "disturbance",
        },
        "initial": "norm(x, y) - 5",
        "time": TIME,
        "tube": True,
    },
}


def peer_grid(shape: tuple[int, ...]) -> hj.Grid:
    box = hj.sets.Box(np.array([-6.0, -10.0, 0.0]), np.array([20.0, 10.0, 2 * np.pi]))
    return hj.Grid.from_lattice_parameters_and_boundary_conditions(box, shape, periodic_dims=2)


def distances(grid: hj.Grid) -> np.ndarray:
    return np.linalg.norm(grid.states[..., :2], axis=-1) - 5


def by_peer(shape: tuple[int, ...]) -> np.ndarray:
    """The solution as hj_reachability's own example computes it."""
    grid = peer_grid(shape)
    settings = hj.SolverSettings.with_accuracy(
        "very_high", hamiltonian_postprocessor=hj.solver.backwards_reachable_tube
    )
    system = hj.systems.Air3d()
    return np.asarray(
        hj.step(settings, system, grid, 0.0, distances(grid), TIME, progress_bar=False)
    )


def report(name: str, values: np.ndarray, reference: np.ndarray, started: float) -> None:
    agreement = np.mean((values < 0) == (reference < 0))
    gaps = np.abs(values - reference)
    print(
        f"{name}: the sign agrees at {agreement:.2%}; differences {np.median(gaps):.1e} (median) "
        f"and {gaps.max():.2f} (largest); {time.perf_counter() - started:.0f} s with compilation"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, default=Path("air3d-reference.npy"))
    file = parser.parse_args().reference
    jax.config.update("jax_enable_x64", True)
    if not file.exists():
        np.save(file, by_peer(FINER))
    reference = np.load(file)[::2, ::2, ::2]

    model = banach.train(SPEC, quiet=True)
    started = time.perf_counter()
    result = model.solve(distances(peer_grid(SHAPE)), extras=["error"])
    report(f"Banach ({result.method.item()})", result.output.values, reference, started)
    excess = (np.abs(result.output - reference) / result.error).max()
    print(
        f"  estimate {result.error.min():.2f} or more; largest difference ÷ estimate {excess:.2f}"
    )
    started = time.perf_counter()
    report("hj_reachability", by_peer(SHAPE), reference, started)


if __name__ == "__main__":
    main()
