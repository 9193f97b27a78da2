"""Several processes that train one model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from banach.errors import BanachError
from banach.runtime.batching import current_device

_T = TypeVar("_T")

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HEARTBEAT_SECONDS = 30
#: How long the others wait for rank 0 to finish. A process that dies is noticed by its heartbeat.
_PARTING_SECONDS = 24 * 3600


def join_hosts(
    coordinator: str | None = None, processes: int | None = None, rank: int | None = None
) -> None:
    """Join a run of several processes, before JAX computes anything.

    `coordinator` is rank 0's HOST:PORT. Under SLURM or Open MPI, what is left out is found.
    """
    # JAX would otherwise listen on every interface, even for a run on one machine.
    local = coordinator is not None and coordinator.rpartition(":")[0] in _LOOPBACK
    # The service would swallow the SIGTERM with which a scheduler ends a job.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            rank,
            heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
            shutdown_timeout_seconds=_PARTING_SECONDS,
            coordinator_bind_address=coordinator if local else None,
        )
    except (ValueError, RuntimeError, IndexError) as error:
        raise BanachError(
            f"could not join the other processes: {error}",
            hint="outside SLURM, give each --coordinator HOST:PORT, --processes N and its --rank",
        ) from None


@contextmanager
def among_hosts(coordinator: str | None, processes: int | None, rank: int | None) -> Iterator[None]:
    """For a command, which must do all its work inside, and then exit.

    Parting stops the coordinator. JAX's threads go on calling it, and can then abort the process.
    """
    join_hosts(coordinator, processes, rank)
    results = os.dup(1)
    os.dup2(2, 1)  # Gloo greets on standard output, which is for results
    try:
        yield
    finally:
        os.dup2(results, 1)
        os.close(results)
    jax.distributed.shutdown()


def host_count() -> int:
    # Asked only once joined, since asking starts JAX, which fixes its devices.
    return jax.process_count() if jax.distributed.is_initialized() else 1


def host_rank() -> int:
    return jax.process_index() if jax.distributed.is_initialized() else 0


def summed_over_hosts(tree: _T) -> _T:
    """The sum of every process's arrays, on every process."""
    with _watching_hosts():
        flat, unravel = ravel_pytree(tree)
        mesh = _hosts(current_device().platform)
        stacked = jax.make_array_from_single_device_arrays(
            (host_count(), len(flat)),
            NamedSharding(mesh, PartitionSpec("host")),
            [jax.device_put(flat[None], mesh.local_devices[0])],
        )
        total: _T = unravel(_sum(stacked).addressable_data(0).block_until_ready())
        return total


def from_first_host(tree: _T) -> _T:
    """Rank 0's arrays, on every process."""
    if host_count() == 1:
        return tree
    with _watching_hosts():
        first: _T = multihost_utils.broadcast_one_to_all(tree)
        return first


def same_on_all_hosts(content: bytes) -> bool:
    """Whether all give the same bytes, of one length. No process returns until all have asked."""
    if host_count() == 1:
        return True
    with _watching_hosts():
        everyone = multihost_utils.process_allgather(np.frombuffer(content, np.uint8))
        return bool((everyone == everyone[0]).all())


@cache
def _hosts(platform: str) -> Mesh:
    firsts = [jax.local_devices(rank, platform)[0] for rank in range(host_count())]
    return Mesh(np.array(firsts), ("host",))


@jax.jit
def _sum(stacked: Any) -> Any:
    return stacked.sum(axis=0)


@contextmanager
def _watching_hosts() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise BanachError(
            f"another process of this run has stopped ({str(error).splitlines()[0][:200]})",
            hint="repeat the command with --resume, on any number of processes and devices",
        ) from None
