"""Matrices of one to three rows. Closed forms fuse, where library calls would not."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


def adjugate(
    matrix: Float[Array, "*batch dim dim"],
) -> tuple[Float[Array, "*batch dim dim"], Float[Array, "*batch"]]:
    """The adjugate and the determinant, whose ratio is the inverse."""
    rows = [matrix[..., row, :] for row in range(matrix.shape[-1])]
    match rows:
        case [first, second]:
            signs = np.array([1, -1], matrix.dtype)
            columns = [second[..., ::-1] * signs, first[..., ::-1] * -signs]
        case [first, second, third]:
            columns = [jnp.cross(second, third), jnp.cross(third, first), jnp.cross(first, second)]
        case _:
            columns = [jnp.ones_like(rows[0])]
    return jnp.stack(columns, axis=-1), jnp.sum(rows[0] * columns[0], axis=-1)


def solve(matrix: Float[Array, "dim dim"], vector: Float[Array, " dim"]) -> Float[Array, " dim"]:
    """matrix⁻¹ vector, which is huge but finite if the matrix is singular."""
    cofactors, determinant = adjugate(matrix)
    least = np.finfo(matrix.dtype).eps
    return jnp.sum(cofactors * vector, axis=1) / jnp.where(determinant == 0, least, determinant)
