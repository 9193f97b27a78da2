"""The residual of each output, measured by the correction that the equations ask for.

A pointwise residual has units, and is dominated by the finest detail. So it is taken after an
approximate inverse of the linearised equations, which gives a Gauss–Newton correction δ of the
output u. The residual that users see is ‖δ‖ / ‖u‖, or the relative size of that preconditioned
residual if it is larger.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.data.functions import Functions
from banach.data.metrics import field_errors
from banach.data.pairs import Pairs
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.model.physics import residual_of
from banach.operator.applying import in_chunks
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.spec.model import Spec

_MOST_REFINEMENTS = 10


@final
class Corrector:
    """Corrects outputs by a spec's equations. It compiles once for each mesh.

    Raises:
        BanachError: If the spec has no equations.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec, self._space = spec, spec.problem.output
        self._residual = residual_of(spec)
        self._compiled_step = compiled(self._step)

    def corrections(self, pairs: Pairs) -> Functions:
        """Each output's correction."""
        return self._measured(pairs)[0]

    def residuals(self, pairs: Pairs) -> Floats:
        """Each pair's residual. It is infinite where the equations are not finite."""
        return self._measured(pairs)[1]

    def refined(self, pairs: Pairs) -> tuple[Floats, Floats, Floats]:
        """Outputs that are corrected for as long as that lowers their residual.

        Returns:
            Their values, their residuals before, and their residuals after.
        """
        best = np.array(pairs.outputs.values)
        steps, before = self._measured(pairs)
        after = before.copy()
        improving = np.isfinite(before)
        for _ in range(_MOST_REFINEMENTS):
            if not improving.any():
                break
            moved = best.copy()
            moved[improving] += steps.values[improving]
            steps, sizes = self._measured(Pairs(pairs.inputs, pairs.outputs.with_values(moved)))
            improving &= sizes < after
            best[improving], after[improving] = moved[improving], sizes[improving]
        return best, before, after

    def for_each(self, pairs: Pairs, function: Callable[[Sampled, Sampled, Any], Any]) -> list[Any]:
        """A function of each pair's input, output and further arrays, on the host."""
        with self._spec.locating(), running_on(self._spec.hardware):
            own = self._residual.discretisation.arrays(pairs.inputs)
            batch = (pairs.inputs.batch(), pairs.outputs.batch(), own)
            samples = (jax.tree.map(itemgetter(index), batch) for index in range(len(pairs)))
            return [jax.device_get(function(*sample)) for sample in samples]

    def _step(self, function: Sampled, output: Sampled, own: Any) -> tuple[Array, Array]:
        """The correction, and the size of the preconditioned residual that it starts from."""
        correction = self._residual.corrected(function, output, own).values - output.values
        squares = (output.values**2 * output.weights).reshape(len(output.values), -1)
        norms = jnp.sqrt(squares.sum(axis=1))
        sizes = self._residual.discretisation.sizes(function, output, norms, own=own)
        return correction, jnp.sqrt(jnp.stack(list(sizes.values())).sum() / len(norms))

    def _measured(self, pairs: Pairs) -> tuple[Functions, Floats]:
        """The corrections and the residuals."""
        steps, sizes = zip(*self.for_each(pairs, self._compiled_step), strict=True)
        corrections = pairs.outputs.with_values(np.stack(steps))
        with np.errstate(all="ignore"):
            relative = field_errors(corrections.summary.mean_square, pairs.outputs, self._space)
        # A step that stalls is small too, but the residual that it started from is not.
        residuals = np.maximum(relative.mean(axis=1), sizes)
        return corrections, np.where(np.isfinite(residuals), residuals, np.inf)


def compiled(function: Callable[[Sampled, Sampled, Any], Any]) -> Callable[..., Any]:
    """A function of one pair, compiled. An output on a mesh is at its input's nodes."""

    def of_pair(given: Sampled, output: Sampled, own: Any) -> Any:
        if isinstance(output.mesh, PointSet) and output.mesh.shape == given.mesh.shape:
            # With the very same points, nothing needs to search for neighbours.
            output = Sampled(output.values, replace(given.mesh, domain=output.mesh.domain))
        return function(given, output, own)

    return eqx.filter_jit(of_pair)


def has_equations(spec: Spec) -> bool:
    """Whether the outputs have a residual. A step in time has none."""
    return bool(spec.physics and spec.physics.equations) and spec.problem.stepping is None


def own_mesh(operator: Operator, inputs: Functions) -> Mesh:
    """Where a model's residual is taken: on its training grid, or else on the inputs' meshes."""
    trained = operator.sampling.output
    if operator.output.layout == "grid" or isinstance(inputs.mesh, Grid):
        return trained
    return replace(inputs.mesh, domain=trained.domain)


def predicted_pairs(operator: Operator, inputs: Functions, mesh: Mesh) -> Iterator[Pairs]:
    """The inputs with the operator's outputs on `mesh`, chunk by chunk."""
    for span, values in in_chunks(operator, inputs, mesh):
        chunk = inputs[span].loaded()
        yield Pairs(chunk, Functions(values, mesh.select(span), cells=chunk.cells))
