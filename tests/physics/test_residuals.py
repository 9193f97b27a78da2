"""The residual and its correction, against solutions in closed form."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from closed_forms import LINE, SOLVED, Solved, sampled, spec_of

from banach import Sampled
from banach.data import Functions
from banach.model.physics import residual_of
from banach.residuals import rough_solutions

QUICK = ("heat, Neumann and Robin walls", "a coefficient that jumps")
CASES = [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in SOLVED]


def error_of(values, truth):
    """The largest of the channels' errors, relative to their variation."""
    axes = tuple(range(1, truth.ndim))
    return float(np.max(np.sqrt(np.mean((values - truth) ** 2, axes)) / np.std(truth, axes)))


@pytest.mark.parametrize("name", CASES)
def test_the_residual_is_of_the_size_of_the_error_and_the_correction_removes_it(name):
    residual = residual_of(SOLVED[name].spec)
    function, truth = SOLVED[name].pair()
    sizes = np.std(truth.values, axis=tuple(range(1, truth.values.ndim)), keepdims=True)

    @jax.jit
    def examined(share):
        def wrong(query):
            smooth = np.prod(np.cos(4 * query.fractions + 1), axis=0)
            values = sampled(SOLVED[name].output, query).values
            return Sampled(values + share * jnp.asarray(sizes * smooth, float), query)

        output = residual.conditions(truth.mesh).imposed(wrong, function, truth.mesh)
        size = jnp.sqrt(sum(residual.of_values(function, output).values()))
        return output.values, size, residual.corrected(function, output).values

    _, floor, kept = examined(0.0)
    values, size, corrected = examined(0.1)
    error = error_of(values, truth.values)
    assert floor < 2e-3
    assert error_of(kept, truth.values) < 2e-3
    assert error / 6 < size < 3 * error
    assert error_of(corrected, truth.values) < 0.3 * error


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["heat in microns and kelvins", "sound, with a pressure in pascals"]
)
def test_rough_solutions_find_each_channels_offset_and_size(name):
    function, truth = SOLVED[name].pair()
    inputs = Functions(np.asarray(function.values)[None], function.mesh)
    rough = rough_solutions(residual_of(SOLVED[name].spec), inputs, truth.mesh)
    assert error_of(rough.values[0], truth.values) < 0.1


def test_the_flux_is_continuous_across_a_jump_that_the_formula_has():
    equation, walls = "((1 + 8*step(x - 0.5))*u_x)_x = 0", {"x_min": "u = 0", "x_max": "u = g"}
    spec = spec_of([equation], walls, LINE, LINE)
    case = Solved(
        spec, lambda x: 1 + 0 * x, lambda x: np.minimum(1.8 * x, 0.8 + 0.2 * x), points=24
    )
    given, truth = case.pair()
    assert np.abs(residual_of(case.spec).corrected(given, truth).values - truth.values).max() < 0.02
