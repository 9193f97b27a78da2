"""Divides one sample's field among devices, where it is too large for one."""

import jax
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, Float

#: Inside `with dividing_among(mesh)`, `divided` gives each of the mesh's devices a slab.
dividing_among = jax.make_user_context(None)


def divided(values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
    """`values`, cut along the first axis of space if training divides fields among devices.

    XLA carries the division on through pointwise layers. Call this on a large array that is made
    from a small one, such as a field from its spectrum. Otherwise it makes no difference.
    """
    mesh = dividing_among.value
    if mesh is None or values.ndim < 2:
        return values
    slabs = NamedSharding(mesh, PartitionSpec(None, *mesh.axis_names))
    result: Array = jax.lax.with_sharding_constraint(values, slabs)
    return result
