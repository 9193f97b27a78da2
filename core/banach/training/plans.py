"""How a batch is spread over a process's devices, and how much of it runs at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from banach.errors import BanachError
from banach.runtime.hosts import own_rows, rows_per_host


@final
@dataclass(frozen=True)
class Plan:
    #: Equal parts of this process's samples: one for each device or, on one CPU, each thread.
    parts: int
    #: Samples in each part, with any padding.
    samples: int
    #: The micro-batch.
    at_once: int
    #: Whether the gradient computes each layer again, instead of storing its values.
    rematerialises: bool = False

    @classmethod
    def fastest(cls, size: int, parts: int, *, one_by_one: bool) -> "Plan":
        samples = math.ceil(rows_per_host(size) / parts)
        return cls(parts, samples, 1 if one_by_one else samples)

    def __str__(self) -> str:
        again = ", with layers computed twice" * self.rematerialises
        return f"{self.parts} x {self.samples} samples, {self.at_once} at a time{again}"

    def and_thriftier(self, *, threads: bool) -> Iterator["Plan"]:
        """This plan, then ever slower ones that need less memory."""
        yield (plan := self)
        while plan.at_once > 1:
            at_once = max(plan.at_once // 4, 1)
            samples = at_once * math.ceil(self.samples / at_once)
            yield (plan := Plan(self.parts, samples, at_once))
        yield (plan := replace(plan, rematerialises=True))
        if threads and plan.parts > 1:
            yield replace(plan, parts=1, samples=plan.parts * plan.samples)

    def part(self, batch: PyTree, index: Any) -> tuple[PyTree, Float[Array, " samples"]]:
        """One part of the whole batch, and each sample's share of its mean. Padding has none."""
        size = batch_size(batch)
        own = np.arange(size)[own_rows(size)]
        padded = np.arange(self.parts * self.samples).reshape(self.parts, -1)
        rows = jnp.asarray(np.resize(own, padded.shape))[index]
        shares = jnp.asarray((padded < len(own)) / size, float)[index]
        return jax.tree.map(lambda each: each[rows], batch), shares


def batch_size(batch: PyTree) -> int:
    return len(jax.tree.leaves(batch)[0])


def memory_of(program: Any) -> int:
    usage = program.memory_analysis()
    return int(usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes)


def too_large(needed: float, for_weights: int, available: int) -> BanachError:
    return BanachError(
        f"a training step needs {needed / 2**30:.3g} GiB even one sample at a time, of which "
        f"{for_weights / 2**30:.3g} GiB is for the weights and the optimiser, and a device has "
        f"{available / 2**30:.3g} GiB",
        hint="make the stages narrower, keep fewer modes, or use --set training.optimizer=adamw"
        if 2 * for_weights > needed
        else "train at a lower resolution or batch size, or make the stages narrower or shallower",
        key=("hardware",),
    )
