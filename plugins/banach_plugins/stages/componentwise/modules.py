from collections.abc import Sequence
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Vector
from banach.components import Site
from banach_plugins.stages.layers import Perceptron


@final
class ScalarNetworks(ApproximatorModule):
    #: Without them, every network reads the whole input.
    directions: Float[Array, "outputs indices inputs"] | None
    #: Its arrays have a leading axis, of one network for each output.
    networks: Perceptron
    bound: float = eqx.field(static=True)

    def __init__(
        self,
        site: Site[Vector, Vector],
        indices: int | None,
        hidden: Sequence[int],
        activation: str,
        bound: float,
        *,
        key: PRNGKeyArray,
    ) -> None:
        inputs, outputs = site.input.size, site.output.size
        keys, sizes = jax.random.split(key, outputs + 1), (indices or inputs, *hidden, 1)
        self.directions = None
        if indices:
            self.directions = jax.random.normal(keys[0], (outputs, indices, inputs)) / inputs**0.5
        self.networks = jax.vmap(lambda key: Perceptron(sizes, activation, key=key))(keys[1:])
        self.bound = bound

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        def output(network: Perceptron, directions: Array | None) -> Array:
            return network(encoded if directions is None else directions @ encoded)[0]

        return jnp.clip(jax.vmap(output)(self.networks, self.directions), -self.bound, self.bound)
