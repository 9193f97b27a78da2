"""Moving least squares on particles, with neighbours chosen by label.

Labels stay evenly spread however the particles bunch or part, so every query has enough
neighbours, and none need pruning.
"""

from functools import partial
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from banach import DecoderModule, Sampled
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.particles.sheet import Sheet, single_valued, solve
from banach_plugins.stages.mls.least_squares import (
    Fit,
    coefficient_count,
    fit_at_origin,
    monomials,
    refuse_if_thin,
)
from banach_plugins.stages.mls.stencils import stencil_around

#: How much a gradient's row counts beside a value's, with lengths in stencil radii.
_GRADIENT_SCALE = 0.25


@final
class LabelFit(DecoderModule):
    degree: int = eqx.field(static=True)
    hermite: bool = eqx.field(static=True)

    @property
    def width(self) -> int:
        """Nodes on each axis: those that the degree needs, and one whose weight may vanish."""
        return (self.degree // 2 if self.hermite else self.degree) + 2

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet = single_valued(latent)
        dimension = len(sheet.shape)
        rows = self.width**dimension * (1 + dimension * self.hermite)
        cost = rows * coefficient_count(self.degree, dimension)
        values, sound = map_in_chunks(partial(self._fit, sheet), sheet.targets(query), cost=cost)
        return Sampled(refuse_if_thin(values, sound, self.degree).reshape(1, *query.shape), query)

    def _fit(self, sheet: Sheet, target: Float[Array, " dim"]) -> Fit:
        label = sheet.locate(target)
        nodes, _, weights = stencil_around(label, self.width, sheet.shape, (True,) * len(label))
        # Undoing the mean stretch and shear changes no polynomial fit, but conditions it well.
        frame = jax.lax.stop_gradient(sheet.at(sheet.jacobian, nodes).mean(axis=0)) * self.width / 2
        offsets = nodes - target + sheet.at(sheet.displacement, nodes)
        offsets = jax.vmap(partial(solve, frame))(offsets)
        basis, values = monomials(offsets, self.degree), sheet.at(sheet.value, nodes)
        if self.hermite:
            slopes = jax.vmap(jax.jacfwd(partial(monomials, degree=self.degree)))(offsets)
            momenta = sheet.at(sheet.momentum, nodes) @ frame
            basis = jnp.concatenate([basis, *jnp.moveaxis(slopes, -1, 0)])
            values = jnp.concatenate([values, *momenta.T])
            weights = jnp.concatenate([weights, *[_GRADIENT_SCALE**2 * weights] * len(label)])
        return fit_at_origin(basis, weights, values[:, None])
