"""The tests of the laws that sources must obey."""

import numpy as np

from banach import GeneratedSource, Grid
from banach.components import Case, Problem
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach.testing import RandomFunctions, Subject, assert_close
from banach.training import augmented

_SYMMETRY_SAMPLES = 3

#: By the number of axes, the points on each axis of a coarse and a fine grid.
_SOLVE_POINTS = {0: (2, 2), 1: (128, 1024), 2: (24, 192), 3: (8, 56)}
#: A relative difference below this is rounding, or an iterative solver's tolerance.
_AGREEMENT = 1e-6
_LEAST_GAIN = 3

#: By the number of axes, the points on each axis of the coarser of two nested grids.
_DRAW_POINTS = {0: 2, 1: 32, 2: 8, 3: 4}
#: Cell centres stay cell centres only if each cell is split into an odd number of parts.
_SPLIT = 3


def check_symmetries(subject: Subject, case: Case) -> None:
    problem, source = subject.site.problem, subject.component
    rng = np.random.default_rng(case["seed"])
    inputs = _inputs_to_solve(subject, rng)
    pairs = Pairs(inputs, source.solve(problem, inputs))
    for symmetry in problem.symmetries:
        moved = augmented(pairs, problem, [symmetry], case["seed"])
        what = f"the solver does not have the symmetry '{symmetry.kind}'"
        assert_close(source.solve(problem, moved.inputs).values, moved.outputs.values, what, 1e-5)


def _inputs_to_solve(subject: Subject, rng: np.random.Generator) -> Functions:
    """A few inputs: the source's own if it generates them, since its solver may take no others."""
    source, sampling = subject.component, subject.site.sampling
    if not isinstance(source, GeneratedSource) or source.stored_input():
        return RandomFunctions(subject.site.input).sample(_SYMMETRY_SAMPLES, sampling.input)
    grids = [Grid(mesh.domain, mesh.shape) for mesh in (sampling.input, sampling.output)]
    inputs = [source.generate(rng, *grids)[0] for _ in range(_SYMMETRY_SAMPLES)]
    return Functions(np.stack(inputs), sampling.input)


def check_generate_solve(subject: Subject, case: Case) -> None:
    problem = subject.site.problem
    coarse, fine = _SOLVE_POINTS[_dimension(problem)]
    on_coarse = _solver_difference(problem, case["seed"], coarse)
    if on_coarse <= _AGREEMENT:
        return
    on_fine = _solver_difference(problem, case["seed"], fine)
    assert on_fine <= max(_AGREEMENT, on_coarse / _LEAST_GAIN), (
        f"`generate` and `solve` differ by {on_coarse:.2g} with {coarse} points on each axis, "
        f"and still by {on_fine:.2g} with {fine}"
    )


def _solver_difference(problem: Problem, seed: int, points: int) -> float:
    """The relative L² difference between the two outputs, in the channel where it is largest."""
    input_grid, output_grid = _grids(problem, points)
    given, generated = _generate(problem, np.random.default_rng(seed), input_grid, output_grid)
    solved = problem.source.solve(problem, Functions(given[None], input_grid))
    differences = []
    for first, second in zip(generated, solved.on(output_grid).values[0], strict=True):
        size = max(np.linalg.norm(first), np.linalg.norm(second))
        differences.append(np.linalg.norm(first - second) / (size or 1.0))
    return float(np.max(differences))


def check_grid_independence(subject: Subject, case: Case) -> None:
    problem = subject.site.problem
    coarse_grids = _grids(problem, _DRAW_POINTS[_dimension(problem)])
    fine_grids = [grid.scaled(_SPLIT) for grid in coarse_grids]
    coarse_rng = np.random.default_rng(case["seed"])
    fine_rng = np.random.default_rng(case["seed"])
    coarse_input, _ = _generate(problem, coarse_rng, *coarse_grids)
    fine_input, _ = _generate(problem, fine_rng, *fine_grids)

    grids = f"on grids of {coarse_grids[0]} and {fine_grids[0]}"
    is_same_draw = coarse_rng.bit_generator.state == fine_rng.bit_generator.state
    assert is_same_draw, f"`generate` draws different amounts of random numbers {grids}"
    # The coarse grid's points are among the fine grid's, so this only picks them out.
    at_shared_points = Functions(fine_input[None], fine_grids[0]).on(coarse_grids[0]).values[0]
    what = f"one seed gives different inputs {grids}"
    assert_close(at_shared_points, coarse_input, what, _AGREEMENT)


def _dimension(problem: Problem) -> int:
    return max(problem.input.domain.dimension, problem.output.domain.dimension)


def _grids(problem: Problem, points: int) -> tuple[Grid, Grid]:
    return Grid.of(problem.input.domain, points), Grid.of(problem.output.domain, points)


def _generate(
    problem: Problem, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
) -> tuple[Floats, Floats]:
    assert isinstance(problem.source, GeneratedSource)
    return problem.source.generate(rng, input_grid, output_grid)
