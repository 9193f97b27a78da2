"""One network for each output number."""

import math
from collections.abc import Sequence
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule
from banach_plugins.stages.layers import Perceptron


@final
class ScalarNetworks(ApproximatorModule):
    """Output k is clip(g_k(V_k a), −bound, bound), for a network g_k and a matrix V_k.

    Args:
        inputs: The size of the input a.
        outputs: The number of outputs, and so of networks.
        hidden: The width of each hidden layer.
        activation: The name of the function in `jax.nn` that follows each hidden layer.
        indices: The number of rows of each V_k. With None, each network reads the whole input.
        bound: The largest absolute value of an output.
        key: Draws the initial weights.
    """

    directions: Float[Array, "outputs indices inputs"] | None
    #: Its arrays have a leading axis, with one network for each output.
    networks: Perceptron
    bound: float = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        hidden: Sequence[int],
        activation: str,
        indices: int | None = None,
        bound: float = math.inf,
        key: PRNGKeyArray,
    ) -> None:
        keys = jax.random.split(key, outputs + 1)
        if indices is None:
            self.directions = None
        else:
            self.directions = jax.random.normal(keys[0], (outputs, indices, inputs)) / inputs**0.5
        sizes = (indices or inputs, *hidden, 1)
        self.networks = jax.vmap(lambda key: Perceptron(sizes, activation, key=key))(keys[1:])
        self.bound = bound

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        def one_output(network: Perceptron, directions: Array | None) -> Array:
            features = encoded if directions is None else directions @ encoded
            return network(features)[0]

        outputs = jax.vmap(one_output)(self.networks, self.directions)
        return jnp.clip(outputs, -self.bound, self.bound)
