"""How much the step and the grid of the `navier-stokes` solver matter, on its first run.

python benchmarks/navier_stokes_convergence.py
"""

import numpy as np

import banach
from banach_plugins.sources.evolution.vorticity import Vorticity


def scored_frames(*overrides):
    """The last ten frames of the first training run, at 64² points."""
    spec = banach.load_spec("navier-stokes", overrides)
    grid = banach.Grid.of(spec.problem.output.domain, 64)
    return spec.data.simulate(np.random.default_rng([0, 0, 0]), grid, 20).states[10:]


if __name__ == "__main__":
    default = scored_frames()
    others = {"a grid of 256²": scored_frames("data.solver_resolution=256")}
    Vorticity.courant /= 2
    others["half the step"] = scored_frames()
    for name, frames in others.items():
        print(f"{name}: {np.linalg.norm(default - frames) / np.linalg.norm(frames):.1e}")
