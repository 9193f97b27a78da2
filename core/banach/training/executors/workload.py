"""A phase with its data and devices: all that an executor is made from, but the plan."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree

from banach.errors import BanachError
from banach.runtime.devices import find_devices
from banach.runtime.factorisations import without_deadlocks
from banach.training.executors.feeds import feed_of
from banach.training.executors.step import Batch, Step

STEP_SHAPE = jax.ShapeDtypeStruct((), np.int32)


@final
class Workload:
    """What is known of a phase before any of it is compiled.

    Attributes:
        step: Its pure functions.
        training: Its samples.
        validation: Its held-out samples, if it has any.
        mesh: This process's devices.
        batch_size: The samples in each step, over all processes.
        optimizer_shapes: The optimiser's state, with shapes in place of arrays.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.training = feed_of(step.phase.data, step.hardware)
        self.validation = None
        if step.phase.validation is not None:
            self.validation = feed_of(step.phase.validation, step.hardware)
        self.mesh = Mesh(np.array(find_devices(step.hardware)), ("batch",))
        self.batch_size: int = jax.eval_shape(self.rows, STEP_SHAPE).size
        self.optimizer_shapes = jax.eval_shape(step.initial_optimizer, step.weights)

    def rows(self, step: Array) -> Array:
        """The indices of a step's samples, of shape (batch,). JAX can trace it."""
        choose = self.step.phase.draw.rows
        if choose is None:
            return jnp.arange(self.training.count, dtype=jnp.int32)
        return jnp.asarray(choose(step), jnp.int32)

    @cached_property
    def examples(self) -> list[PyTree]:
        """For each of the draw's transforms, the shapes of a batch of one sample."""
        data, rows = self.training.fetch(np.zeros(1, np.int32))
        batch = Batch(data, rows, STEP_SHAPE, None)
        return [
            jax.eval_shape(partial(self.step.samples, transform=index), batch, rows)
            for index in range(max(len(self.step.phase.draw.transforms), 1))
        ]

    @cached_property
    def term_shapes(self) -> dict[str, Any]:
        """The loss's terms, with shapes in place of numbers."""
        one = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), self.examples[0])
        terms: dict[str, Any] = jax.eval_shape(
            self.step.terms, self.step.fixed, self.step.weights, one
        )
        if not terms or any(term.shape for term in terms.values()):
            message = f"expected the loss of '{self.step.phase.name}' to give named scalars"
            raise BanachError(message, key=("training", "objective"))
        return terms

    def lowered(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function`, traced for all the devices, each with its own copy of the arguments."""
        function = without_deadlocks(function)
        if self.mesh.size == 1:
            return jax.jit(function).lower(*arguments)
        everywhere = NamedSharding(self.mesh, PartitionSpec())
        jitted = jax.jit(function, in_shardings=everywhere, out_shardings=everywhere)
        return jitted.lower(*self.on_all_devices(arguments))

    def on_all_devices(self, tree: PyTree) -> PyTree:
        """With a copy of each array on each device."""
        if self.mesh.size == 1:
            return tree

        def spread(leaf: Any) -> Any:
            if isinstance(leaf, jax.ShapeDtypeStruct):
                return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype)
            return jax.device_put(leaf, NamedSharding(self.mesh, PartitionSpec()))

        return jax.tree.map(spread, tree)

    def on_first_device(self, tree: PyTree) -> PyTree:
        """The first device's copy of each array."""
        if self.mesh.size == 1:
            return tree
        return jax.tree.map(lambda array: array.addressable_data(0), tree)
