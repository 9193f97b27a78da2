"""The problems that are learnt from their equations, with their solvers and test pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import banach
import physics_truth
from banach import Grid
from banach.data import Functions, Pairs, relative_errors
from banach.operator import apply_to_all

#: Training takes a source's seed 0.
TEST_SEED = 1
#: Intervals would need solved pairs.
NO_INTERVALS = "training.calibration=0"


@dataclass(frozen=True)
class Problem:
    """A spec, and how its equation is solved.

    Attributes:
        spec: A bundled spec's name, or a spec's sections.
        solver: From inputs' values and the number of times, the outputs'. With None, the source's.
        published: The file and the key of the published test inputs, if there are any.
    """

    spec: Any
    solver: Callable[[np.ndarray, int], np.ndarray] | None = None
    published: tuple[str, str] | None = None

    def load(self, *overrides: str) -> banach.Spec:
        untested = ["data.test_samples=0"] if self.solver else []
        return banach.load_spec(self.spec, [NO_INTERVALS, *untested, *overrides])

    def supervised(self, *overrides: str) -> banach.Spec:
        """The same stages, conditions and optimiser, for pairs that are given from Python."""
        own = self.load().training
        same = [f"training.optimizer={own.optimizer.kind}", f"training.batch_size={own.batch_size}"]
        return self.load("data.samples=1", "training.objective=supervised", *same, *overrides)

    def solved(self, spec: banach.Spec, inputs: Functions, times: int | None = None) -> Pairs:
        """The pairs of some inputs, at the spec's times or at so many."""
        if self.solver is None:
            return Pairs(inputs, spec.data.solve(spec.problem, inputs))
        values = self.solver(inputs.values[:, 0], times or np.ravel(spec.data.resolution)[0])
        grid = Grid.of(spec.problem.output.domain, values.shape[1:])
        return Pairs(inputs, Functions(values[:, None].astype(np.float32), grid))

    def test_pairs(self, folder: Path | None = None) -> Pairs:
        """At 100 × 100 points. They are the published ones, if `folder` has those."""
        if self.solver is None:
            spec = self.load()
            return spec.data.test_pairs(spec.problem, None)
        spec = self.load(f"data.seed={TEST_SEED}", "data.unsolved=100", "data.resolution=100")
        inputs = spec.data.unsolved_inputs(spec.problem)
        if folder and self.published:
            file, key = self.published
            inputs = inputs.with_values(np.load(folder / file)[key][:, None])
        return self.solved(spec, inputs)


def error_of(model: banach.Model, test: Pairs) -> float:
    """The mean relative L² error."""
    predicted = apply_to_all(model.operator, test.inputs, test.outputs.mesh)
    return float(relative_errors(predicted, test.outputs).mean())


PUBLISHED = {
    "diffusion-reaction": Problem(
        "diffusion-reaction", physics_truth.diffusion_reaction, ("diffusion_reaction.npz", "source")
    ),
    "burgers": Problem("physics-burgers", physics_truth.burgers),
    "darcy": Problem("physics-darcy"),
    "advection": Problem("physics-advection", physics_truth.advection, ("advection.npz", "speed")),
}
