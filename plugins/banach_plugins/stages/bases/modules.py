from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, EncoderModule, Grid, Normaliser, Sampled, resample
from banach.data import Functions
from banach.geometry import Floats, Mesh, axis_fractions
from banach.spaces import Axis
from banach_plugins.stages.bases.families import basis_values, fit_weights, points_needed


@final
class TensorBasis(eqx.Module):
    normaliser: Normaliser
    family: str = eqx.field(static=True)
    terms: int = eqx.field(static=True)

    def fit(self, functions: Functions) -> "TensorBasis":
        return TensorBasis(Normaliser.of(functions), self.family, self.terms)

    def coefficients(self, function: Sampled) -> Float[Array, " size"]:
        """The least-squares fit, so that a series is its own projection on any fine enough grid."""
        mesh, domain = function.mesh, function.mesh.domain
        given = mesh.shape if isinstance(mesh, Grid) else [2 * self.terms] * domain.dimension
        needed = (points_needed(self.family, axis, self.terms) for axis in domain.axes)
        grid = Grid(domain, tuple(map(max, given, needed)))
        values = self.normaliser.normalise(resample(function, grid).values)
        for axis, points in grid.axes:
            root = np.sqrt(fit_weights(self.family, axis, points))
            analysis = root[:, None] * np.linalg.pinv(self._on_axis(axis, points) * root)
            values = jnp.tensordot(values, jnp.asarray(analysis, values.dtype), (1, 0))
        return values.ravel()

    def function(self, coefficients: Float[Array, " size"], query: Mesh) -> Sampled:
        values = coefficients.reshape(-1, *[self.terms] * query.domain.dimension)
        if isinstance(query, Grid):
            for axis in query.axes:
                values = jnp.tensordot(
                    values, jnp.asarray(self._on_axis(*axis), values.dtype), (1, 0)
                )
        else:
            first, *others = (
                basis_values(self.family, axis, self.terms, fractions, jnp).astype(values.dtype)
                for axis, fractions in zip(query.domain.axes, query.fractions, strict=True)
            )
            values = jnp.tensordot(values, first, (1, 0))
            for factor in others:
                values = jnp.einsum("ck...p,kp->c...p", values, factor)
        return Sampled(self.normaliser.restore(values), query)

    def _on_axis(self, axis: Axis, points: int) -> Floats:
        return np.asarray(
            basis_values(self.family, axis, self.terms, axis_fractions(axis, points), np)
        )


@final
class Coefficients(EncoderModule):
    basis: TensorBasis

    def fit(self, inputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        return self.basis.coefficients(function)


@final
class Series(DecoderModule):
    basis: TensorBasis

    def fit(self, outputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        return self.basis.function(latent, query)

    def encode(self, function: Sampled) -> Float[Array, " size"]:
        return self.basis.coefficients(function)
