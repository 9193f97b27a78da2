import jax.numpy as jnp
from jaxtyping import Array, Float

from banach import Sampled


def squared_gradient_norm(function: Sampled) -> Float[Array, ""]:
    """∫|∇u|², from the differences between neighbours, which unlike central ones see a zigzag."""
    total = jnp.zeros((), function.values.dtype)
    for index, (axis, points) in enumerate(function.grid.axes):
        values = function.values
        if axis.periodic and axis.placement != "nodes":
            values = jnp.concatenate([values, values.take(jnp.array([0]), index + 1)], index + 1)
        slopes = jnp.diff(values, axis=index + 1) * axis.cells(points)
        total += jnp.sum(jnp.mean(slopes**2, axis=index + 1) * function.weights.sum(axis=index))
    return total
