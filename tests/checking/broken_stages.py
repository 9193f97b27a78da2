"""Stages with one deliberate fault each."""

import itertools
from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

import banach
from banach import Fitted, Grid, Sampled, Vector, resample
from banach.components import Phase


class Applied(banach.EncoderModule, banach.ApproximatorModule):
    weight: jax.Array
    function: Callable = eqx.field(static=True)

    def __call__(self, value):
        return self.function(self.weight, value)


def encoder(function, *claimed):
    """An encoder to three numbers, `function(weight, u)`, with a weight of that size."""

    class Stage(banach.Encoder):
        kind = "broken"

        def output_type(self, problem):
            return Vector(3)

        def claims(self, site):
            return claimed

        def build(self, site, key):
            # Zero, at which any of these would obey every law.
            return Applied(jnp.zeros(3), function)

    return Stage()


def approximator(function, *claimed):
    """An approximator of fields, whose values are `function(u)`."""

    class Stage(banach.Approximator):
        kind = "broken"

        def check(self, signature):
            signature.require_same_mesh()

        def claims(self, site):
            return claimed

        def build(self, site, key):
            return Applied(jnp.zeros(()), lambda w, u: u.with_values(w * function(u)))

    return Stage()


def integral(weight, u):
    return weight * jnp.sum(u.values * u.weights)


def integral_on_even_grids(weight, u):
    assert not u.grid.stretched, "the grid is stretched"
    return integral(weight, u)


def low_pass(u, *, padding=0, centred_by=jnp.fft.ifftshift):
    """Keeps |k| <= 2 of a centred spectrum. `fftshift` undoes itself only on even sizes."""
    size = u.values.shape[-1] + padding
    spectrum = jnp.fft.fftshift(jnp.fft.fft(u.values * u.weights * u.mesh.size, size), -1)
    kept = abs(np.arange(size) - size // 2) <= 2
    return jnp.fft.ifft(centred_by(jnp.where(kept, spectrum, 0), -1)).real[:, : u.mesh.size]


@jax.custom_batching.custom_vmap
def batch_centred(values):
    return values


@batch_centred.def_vmap
def _(size, batched, values):
    return values - values.mean(axis=0), True


@jax.custom_jvp
def wrongly_differentiated(x):
    return x**2


wrongly_differentiated.defjvps(lambda tangent, _, x: x * tangent)

CALLS = itertools.count(1)


class PerPixel(banach.EncoderModule):
    mean: Fitted

    def fit(self, inputs):
        return PerPixel(Fitted(inputs.values.mean(axis=0)))

    def __call__(self, u):
        return integral(jnp.ones(3), u.with_values(u.values - self.mean.value))


class PerPixelNormaliser(banach.Encoder):
    kind = "per-pixel"

    def output_type(self, problem):
        return Vector(3)

    def build(self, site, key):
        return PerPixel(Fitted(jnp.zeros((1, *site.sampling.input.shape))))


class UnsavedRandomFeatures(PerPixelNormaliser):
    kind = "unsaved"

    def build(self, site, key):
        features = np.random.default_rng().random(3)
        return Applied(jnp.ones(3), lambda weight, u: integral(weight * features, u))


class Smoothing(banach.DecoderModule):
    """Interpolates with a loss, so each round trip shrinks the function again."""

    grid: Grid = eqx.field(static=True)

    def __call__(self, latent, query):
        return resample(Sampled(0.9 * latent[None], self.grid), query)

    def encode(self, function):
        return resample(function, self.grid).values[0]


class Lossy(banach.Decoder):
    kind = "lossy"
    invertible: ClassVar = True

    def input_type(self, problem, encoded):
        return Vector(12)

    def claims(self, site):
        return ["projection"]

    def build(self, site, key):
        return Smoothing(Grid(site.output.domain, (12,)))


class Evaluated(banach.DecoderModule):
    function: Callable = eqx.field(static=True)

    def __call__(self, latent, query):
        return Sampled(latent[0] * self.function(query)[None], query)


def decoder(function):
    """A decoder of one number on one axis, which gives that multiple of `function(query)`."""

    class Stage(banach.Decoder):
        kind = "broken"
        trainable = False

        def input_type(self, problem, encoded):
            return Vector(1)

        def build(self, site, key):
            return Evaluated(function)

    return Stage()


def wave(query):
    return jnp.sin(2 * np.pi * query.fractions[0])


def wave_as_if_even(query):
    """Forgets that a grid may be stretched."""
    return wave(Grid(query.domain, query.shape) if isinstance(query, Grid) else query)


def wave_half_a_cell_off(query):
    offset = 0.5 / query.size if isinstance(query, Grid) else 0
    return jnp.sin(2 * np.pi * (query.fractions[0] + offset))


def wave_scaled_by_its_query(query):
    return wave(query) / abs(wave(query)).max()


def staircase(query):
    """No fault: it jumps at points of the training grid, where rounding picks the side."""
    return jnp.floor(16 * query.fractions[0])


class MeanSquare(banach.Objective):
    """The error in physical units, in which the field with the larger numbers counts for more."""

    kind = "mean-square"

    def phases(self, task):
        def loss(operator, pair):
            function, target = pair
            return {
                "error": jnp.mean((operator(function, target.mesh).values - target.values) ** 2)
            }

        phase = Phase(
            name="Training",
            epochs=task.epochs,
            steps_per_epoch=2,
            data=task.training,
            loss=loss,
            optimizer=task.optimizer,
        )
        return (phase,)
