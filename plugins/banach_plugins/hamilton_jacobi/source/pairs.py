"""Initial data, random or stored, paired with their solutions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import BanachError, Grid, raising_refusals
from banach.components import Problem, StoredArray
from banach.data import Functions, Pairs
from banach.errors import under_key
from banach.geometry import Floats
from banach.io import read_functions
from banach.progress import progress_bar
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.source.reference import solve
from banach_plugins.hamilton_jacobi.source.settings import RandomFields, StoredFields, equation_of
from banach_plugins.particles.spaces import label_domain

_POINTS_PER_WAVE = 10

_sampled = eqx.filter_jit(fourier.on_grid)


@contextmanager
def double_precision() -> Iterator[None]:
    """Truth is computed in float64 whatever the model uses. The setting is each thread's own."""
    with jax.enable_x64(True), raising_refusals():
        yield


def random_pair(
    equation: Equation,
    fields: RandomFields,
    rng: np.random.Generator,
    input_grid: Grid,
    output_grid: Grid,
) -> tuple[Floats, Floats]:
    with double_precision():
        series = draw_series(fields, equation.domain, rng)
        initial = np.asarray(_sampled(series, input_grid))
        return initial[None], solve(equation, series, output_grid)[None]


def draw_series(fields: RandomFields, domain: Domain, rng: np.random.Generator) -> fourier.Series:
    shape = (2 * fields.modes + 1,) * domain.dimension
    squares = np.sum((np.indices(shape) - fields.modes) ** 2, axis=0)
    # Measured from the first wavenumber, no regularity makes every coefficient underflow.
    decay = ((1 + np.maximum(squares, 1)) / 2) ** -(fields.regularity / 2 + domain.dimension / 4)
    drawn = (squares > 0) * decay * (rng.standard_normal(shape) + 1j * rng.standard_normal(shape))
    series = drawn + np.flip(drawn).conj()
    grid = Grid.of(label_domain(domain), _POINTS_PER_WAVE * fields.modes)
    return jnp.asarray(series * fields.amplitude / float(_steepness(jnp.asarray(series), grid)))


@eqx.filter_jit
def _steepness(series: fourier.Series, grid: Grid) -> Float[Array, ""]:
    """The largest first derivative, or eigenvalue of the Hessian, on `grid`."""
    sample = jax.vmap(partial(fourier.on_grid, grid=grid), out_axes=-1)
    slopes = fourier.gradient(series, grid.domain)
    rows = [sample(jnp.stack(fourier.gradient(slope, grid.domain))) for slope in slopes]
    # Not batched, since samples are drawn in several threads, and batches could deadlock XLA's.
    hessians = jnp.stack(rows, axis=-1).reshape(-1, len(rows), len(rows))
    curvatures = jax.lax.map(jnp.linalg.eigvalsh, hessians)
    return jnp.maximum(jnp.abs(sample(jnp.stack(slopes))).max(), jnp.abs(curvatures).max())


@eqx.filter_jit
def series_through(values: Float[Array, "*shape"], grid: Grid) -> fourier.Series:
    """The function that samples stand for: their Fourier series, less any white noise."""
    series = fourier.analyse(values, grid)
    return fourier.without_noise(series, fourier.noise_threshold(series))


def stored_pairs(
    problem: Problem,
    fields: StoredFields,
    seed: int,
    *,
    test: bool,
    shape: tuple[int, ...] | None = None,
) -> Pairs:
    """The file's training or test inputs, with solutions on a grid of `shape` or on their own."""
    with under_key("initial"):
        array = StoredArray(file=fields.file, key=fields.key, axes=fields.axes)
        stored = read_functions([array], problem.input).functions
    inputs = Pairs(stored, stored).split(fields.test, seed=seed)[test].inputs
    if len(inputs) == 0:
        hint = "give a share above 0, and a file of two or more samples"
        raise BanachError("no samples were held out", hint=hint, key=("initial", "test"))
    equation = equation_of(problem)
    grid, outputs = Grid.of(problem.output.domain, shape or stored.grid.shape), []
    with double_precision(), progress_bar("Solving from stored data") as show:
        for (values,) in np.asarray(inputs.values):
            series = series_through(jnp.asarray(values, float), stored.grid)
            outputs.append(solve(equation, series, grid)[None])
            show(len(outputs) / len(inputs), "")
    return Pairs(inputs, Functions(np.stack(outputs), grid))
