"""The loss of an input whose output is not known."""

from dataclasses import dataclass
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Operator, Sampled
from banach.data import Pairs
from banach.geometry import Floats, Mesh
from banach.residuals import Residual
from banach.training import RelativeError

Terms = dict[str, Float[Array, ""]]
#: An input, and the further arrays that its residual needs.
Unsolved = tuple[Sampled, Any]


@final
@dataclass(frozen=True)
class EstimatedError:
    """The relative error of a prediction u, against the target u + δ that its residual implies.

    δ is a Gauss–Newton step, and holds no gradient. So descent is as well conditioned as it is on
    solved pairs, and never differentiates through the equations.

    Attributes:
        residual: Of the problem's equations.
        error: The loss of a solved pair.
        grid: The outputs' grid. With None, each output is on its input's mesh.
        scales: Each output channel's typical size.
        floor: What it gives for true outputs, since the derivatives are not exact.
    """

    residual: Residual
    error: RelativeError
    grid: Mesh | None
    scales: Floats
    floor: float = 0.0

    @property
    def names(self) -> list[str]:
        """Those of the equations, and of the conditions that do not hold by construction."""
        physics = self.residual.problem.physics
        assert physics is not None
        inexact = [each for each in physics.conditions if each.value is None]
        return [each.name for each in physics.equations] + [each.name for each in inexact]

    def __call__(self, operator: Operator, sample: Unsolved) -> Terms:
        """The estimate, divided among the `names` as their squared residuals are."""
        function, own = sample
        prediction = operator(function, self.grid or function.mesh)
        network = _without_gradient(operator).network(function)
        total = self._of_output(function, prediction, own, network)
        if self.floor > 0:
            # Near the floor, the equations on this grid know less than the solved pairs do.
            ratio = self.floor / jnp.maximum(jax.lax.stop_gradient(total), self.floor)
            total = total * (1 - ratio**2) ** 2
        if len(self.names) == 1:
            return {self.names[0]: total}
        scales = jnp.asarray(self.scales, total.dtype)
        sizes = self.residual.discretisation.sizes(
            function, _without_gradient(prediction), scales, own=own, network=network
        )
        shares = jnp.nan_to_num(jnp.array([sizes.get(name, 0.0) for name in self.names]), posinf=1)
        shares = shares + np.finfo(shares.dtype).eps ** 2
        return dict(zip(self.names, total * shares / shares.sum(), strict=True))

    def of_true_outputs(self, pairs: Pairs) -> float:
        """The root mean square of the estimate for solved `pairs`."""

        def estimate(sample: tuple[Sampled, Sampled, Any]) -> Array:
            function, output, own = sample
            return self._of_output(function, output, own, None)

        own = self.residual.discretisation.arrays(pairs.inputs)
        samples = (pairs.inputs.batch(), pairs.outputs.batch(), own)
        estimates = jax.jit(lambda samples: jax.lax.map(estimate, samples))(samples)
        return float(np.sqrt(np.mean(np.square(estimates))))

    def _of_output(self, function: Sampled, output: Sampled, own: Any, network: Any) -> Array:
        scales = jnp.asarray(self.scales, output.values.dtype)
        target = self.residual.corrected(function, output, own, scales=scales, network=network)
        # Early on, a prediction may leave the range in which the equations are finite.
        is_finite = jnp.isfinite(target.values).all()
        values = jnp.where(is_finite, target.values, jax.lax.stop_gradient(output.values))
        total = jnp.asarray(sum(self.error(output, target.with_values(values)).values()))
        return jnp.where(is_finite, total, total + 1)


def _without_gradient(tree: Any) -> Any:
    arrays, rest = eqx.partition(tree, eqx.is_array)
    return eqx.combine(jax.lax.stop_gradient(arrays), rest)
