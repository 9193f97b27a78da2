"""What a kind of derivatives builds: the equations, as residuals of an output's values."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import jax.numpy as jnp
from jaxtyping import Array, Float

from banach.data.functions import Functions
from banach.geometry.sampled import Mesh, Sampled

#: The decoder's output for one input at any points, before any condition is imposed.
Network: TypeAlias = Callable[[Mesh], Sampled]


class Discretisation(ABC):
    """The equations and conditions on a mesh. Its methods take one sample, and JAX traces them."""

    @abstractmethod
    def residuals(
        self,
        function: Sampled,
        output: Sampled,
        scales: Float[Array, " channels"],
        *,
        own: Any = None,
        network: Network | None = None,
    ) -> dict[str, Array]:
        """Named arrays that vanish if the output solves the equations.

        Each is taken after an approximate inverse of the equations' linear part. So it has no
        unit, and the sum of all squares is near the squared error of the output, in units of
        `scales`. Training differentiates them in `output.values`, so any weights that depend on
        those need `stop_gradient`.

        Args:
            function: The input.
            output: The values to test.
            scales: A typical size for each output channel. One that is 0 is taken as exact.
            own: This sample's part of what `arrays` gave.
            network: What the output came from, if it was an operator's.
        """

    def sizes(
        self,
        function: Sampled,
        output: Sampled,
        scales: Float[Array, " channels"],
        *,
        own: Any = None,
        network: Network | None = None,
    ) -> dict[str, Float[Array, ""]]:
        """The squared size of the residual of each equation and condition, by its name."""
        residuals = self.residuals(function, output, scales, own=own, network=network)
        return {name: jnp.sum(residual**2) for name, residual in residuals.items()}

    def arrays(self, inputs: Functions) -> Any:
        """A tree of further arrays that each sample needs, such as its cells, or None.

        The first axis of each array counts the samples.
        """
        return None
