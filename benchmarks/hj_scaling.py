"""What ten times the particles and queries cost each decoder, in two dimensions.

    python benchmarks/hj_scaling.py

The time is the whole operator's, with a four-step flow. The memory is XLA's account of its buffers.
"""

from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from hj_cases import Waves, grid, spec, untrained
from hj_timing import fastest
from machine import describe

#: 316² is 9.99 times 100².
SIZES = (100, 316)
ROUNDS = 3
CASES = {
    "mls": ("pendulum", 0.5, "mls"),
    "mls, Hermite": ("pendulum", 0.5, {"kind": "mls", "hermite": True}),
    "pruned-mls": ("pendulum", 0.5, "pruned-mls"),
    "viscosity": ("pendulum", 0.5, "viscosity"),
    "viscosity, past a caustic": ("free", 2.5, "viscosity"),
}


def compiled(hamiltonian: str, time: float, decoder: Any, points: int) -> tuple[Any, int]:
    """A call, and the bytes that it needs."""
    flow = {"kind": "exact-flow", "solver": {"kind": "rk4", "steps": 4, "max_drift": 1e-3}}
    model = untrained(
        spec(hamiltonian, 2, points=points, time=time, approximator=flow, decoder=decoder)
    )
    values = jnp.asarray(Waves.standard(2)(grid(points, 2)))
    program = eqx.filter_jit(lambda u: model(u)).lower(values).compile()
    usage = program.compiled.memory_analysis()
    size = usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes
    return partial(program, values), size


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    print(describe("banach", "jax"))
    for name, case in CASES.items():
        calls, sizes = zip(*(compiled(*case, points) for points in SIZES), strict=True)
        # In turns, so that a slow spell of the machine falls on both.
        rounds = [[fastest(call) for call in calls] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        less, more = (size / 2**20 for size in sizes)
        print(
            f"{name}: {1e3 * small:.0f} to {1e3 * large:.0f} ms ({large / small:.1f} times); "
            f"{less:.1f} to {more:.1f} MiB ({more / less:.1f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
