"""How a batch is divided among processes, devices and threads, and how much runs at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, final

import numpy as np

from banach.runtime.hosts import host_count, host_rank


class Share(NamedTuple):
    """Some of a batch's samples.

    Attributes:
        places: Where each is in the batch, of shape (sample,).
        weights: Each one's weight in the batch's mean, which is zero for padding.
    """

    places: Any
    weights: Any


@final
@dataclass(frozen=True)
class Plan:
    """How one process runs its share of each batch.

    Attributes:
        parts: Equal parts of its samples: one for each device or, on one CPU, each thread.
        samples: The samples in each part, with any padding.
        at_once: How many of them run together: the micro-batch.
        rematerialises: Whether the gradient computes each layer again, instead of storing it.
        small_transforms: Those of the draw's transforms whose samples are so small that a whole
            part runs at once, whatever `at_once` is.
        divides_fields: Whether all devices work on each sample, each on a slab of its fields.
    """

    parts: int
    samples: int
    at_once: int
    rematerialises: bool = False
    small_transforms: tuple[int, ...] = ()
    divides_fields: bool = False

    def __str__(self) -> str:
        text = f"{self.parts} x {self.samples} samples, {self.at_once} at a time"
        if self.divides_fields:
            text += ", each divided among the devices"
        return f"{text}, with layers computed twice" if self.rematerialises else text

    def fallbacks(self, batch_size: int, *, threads: bool) -> Iterator["Plan"]:
        """Ever slower plans that need less memory.

        Args:
            batch_size: This process's samples in each step.
            threads: Whether the parts are threads. Otherwise they are devices.
        """
        plan = replace(self, small_transforms=())
        while plan.at_once > 1:
            at_once = max(plan.at_once // 4, 1)
            plan = Plan(self.parts, at_once * math.ceil(self.samples / at_once), at_once)
            yield plan
        plan = replace(plan, rematerialises=True)
        yield plan
        if plan.parts == 1:
            return
        alone = replace(plan, parts=1, samples=batch_size)
        if threads:
            yield alone
        else:
            yield replace(alone, rematerialises=False, divides_fields=True)
            yield replace(alone, divides_fields=True)

    def share(self, batch_size: int, dtype: str) -> Share:
        """This process's samples, part after part, padded to fill the parts."""
        own = np.array(own_places(batch_size), np.int32)
        slots = np.arange(self.parts * self.samples)
        weights = np.where(slots < len(own), 1 / batch_size, 0).astype(dtype)
        return Share(np.resize(own, len(slots)), weights)


def samples_per_host(batch_size: int) -> int:
    """The most samples of a batch that any process takes."""
    return math.ceil(batch_size / host_count())


def own_places(batch_size: int) -> range:
    """This process's places in a batch. There may be none."""
    each = samples_per_host(batch_size)
    return range(batch_size)[host_rank() * each : (host_rank() + 1) * each]
