"""Series in a tensor-product basis: from a function to its coefficients, and back."""

from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, EncoderModule, Grid, Normaliser, PointSet, Sampled, resample
from banach.data import Functions
from banach.geometry import Mesh
from banach_plugins.stages.bases.families import basis_values, fitting_grid, fitting_matrix


@final
class TensorBasis(eqx.Module):
    """All products of one basis function from each axis.

    Its coefficients are an array of shape (channel, term, ..., term), flattened.

    Attributes:
        normaliser: The coefficients are those of the normalised function.
        family: `fourier`, `legendre` or `interpolation`.
        terms: The number of basis functions on each axis.
    """

    normaliser: Normaliser
    family: str = eqx.field(static=True)
    terms: int = eqx.field(static=True)

    def fit(self, functions: Functions) -> "TensorBasis":
        """A copy that normalises these functions."""
        return TensorBasis(Normaliser.of(functions), self.family, self.terms)

    def coefficients(self, function: Sampled) -> Float[Array, " size"]:
        """The least-squares fit, which gives back a series exactly on any fine enough grid."""
        grid = fitting_grid(self.family, self.terms, function.mesh)
        values = self.normaliser.normalise(resample(function, grid).values)
        for index in range(grid.domain.dimension):
            matrix = fitting_matrix(self.family, self.terms, grid, index)
            values = jnp.tensordot(values, jnp.asarray(matrix, values.dtype), (1, 0))
        return values.ravel()

    def function(self, coefficients: Float[Array, " size"], query: Mesh) -> Sampled:
        """The sum of the series at each point of `query`, in physical units."""
        by_axis = coefficients.reshape(-1, *[self.terms] * query.domain.dimension)
        if isinstance(query, Grid):
            values = self._on_grid(by_axis, query)
        else:
            values = self._at_points(by_axis, query)
        return Sampled(self.normaliser.restore(values), query)

    def _on_grid(self, values: Array, grid: Grid) -> Array:
        for index, axis in enumerate(grid.domain.axes):
            basis = basis_values(self.family, axis, self.terms, grid.fractions_along(index), np)
            values = jnp.tensordot(values, jnp.asarray(basis, values.dtype), (1, 0))
        return values

    def _at_points(self, values: Array, points: PointSet) -> Array:
        fractions = points.fractions
        for index, axis in enumerate(points.domain.axes):
            basis = basis_values(self.family, axis, self.terms, jnp.asarray(fractions[index]), jnp)
            basis = basis.astype(values.dtype)
            if index == 0:
                values = jnp.tensordot(values, basis, (1, 0))
            else:
                values = jnp.einsum("ck...p,kp->c...p", values, basis)
        return values


@final
class BasisCoefficients(EncoderModule):
    """Encodes a function as its coefficients in a fixed basis."""

    basis: TensorBasis

    def fit(self, inputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        return self.basis.coefficients(function)


@final
class BasisSeries(DecoderModule):
    """Decodes coefficients as a series in a fixed basis."""

    basis: TensorBasis

    def fit(self, outputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        return self.basis.function(latent, query)

    def encode(self, function: Sampled) -> Float[Array, " size"]:
        return self.basis.coefficients(function)
