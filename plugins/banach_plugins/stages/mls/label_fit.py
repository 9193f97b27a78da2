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
from banach_plugins.particles.matrices import solve
from banach_plugins.particles.refusals import refuse_if_coarse, single_valued
from banach_plugins.particles.sheet import Sheet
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
    """u(x) = P(x), where the polynomial P minimises Σ wⱼ (zⱼ − P(qⱼ))² over the nearest labels.

    Attributes:
        degree: The total degree of P.
        hermite: Whether ∇P(qⱼ) is also fitted to the momenta pⱼ.
        max_error: The largest estimated error that is answered, as a share of the range of u.
    """

    degree: int = eqx.field(static=True)
    hermite: bool = eqx.field(static=True)
    max_error: float = eqx.field(static=True)

    @property
    def width(self) -> int:
        """Nodes on each axis: those that the degree needs, and one whose weight may vanish."""
        return (self.degree // 2 if self.hermite else self.degree) + 2

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet = single_valued(latent)
        dimension = len(sheet.shape)
        rows_per_node = 1 + dimension if self.hermite else 1
        cost = self.width**dimension * rows_per_node * coefficient_count(self.degree, dimension)
        label_errors = sheet.interpolation_error(order=2 * (self.degree // 2 + 1))
        fit = partial(self._fit, sheet, label_errors)
        (values, sound), errors = map_in_chunks(fit, sheet.targets(query), cost=cost)
        values = refuse_if_thin(values, sound, self.degree)
        values = refuse_if_coarse(values, sheet, errors, self.max_error)
        return Sampled(values.reshape(1, *query.shape), query)

    def _fit(
        self, sheet: Sheet, label_errors: Array, target: Float[Array, " dim"]
    ) -> tuple[Fit, Float[Array, ""]]:
        """The fit at one target, and an estimate of its error."""
        label, dimension = sheet.locate(target), len(target)
        nodes, flat, weights = stencil_around(label, self.width, sheet.shape, (True,) * dimension)
        error = label_errors.ravel()[flat].max()
        # Undoing the mean stretch and shear changes no polynomial fit, but conditions it well.
        frame = jax.lax.stop_gradient(sheet.at(sheet.jacobian, nodes).mean(axis=0)) * self.width / 2
        offsets = nodes.astype(target.dtype) - target + sheet.at(sheet.displacement, nodes)
        offsets = jax.vmap(partial(solve, frame))(offsets)
        basis = monomials(offsets, self.degree)
        values = sheet.at(sheet.value, nodes)
        if self.hermite:
            slopes = jax.vmap(jax.jacfwd(partial(monomials, degree=self.degree)))(offsets)
            momenta = sheet.at(sheet.momentum, nodes) @ frame
            basis = jnp.concatenate([basis, *jnp.moveaxis(slopes, -1, 0)])
            values = jnp.concatenate([values, *momenta.T])
            weights = jnp.concatenate([weights, jnp.tile(_GRADIENT_SCALE**2 * weights, dimension)])
        return fit_at_origin(basis, weights, values[:, None]), error
