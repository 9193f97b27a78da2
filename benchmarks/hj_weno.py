"""Time to accuracy beside hj_reachability's WENO5, for the viscosity solution at time 0.5.

    pip install ".[peers]"
    python benchmarks/hj_weno.py [pendulum-2d advection-2d pendulum-3d] [--tune]

Both sides take u₀ on WENO's grid and return u on it, in float64, compiled beforehand. The error is
the largest at 2048 random nodes, against shooting with SciPy. `--tune` searches for WENO's
cheapest grid and CFL number, which are recorded in `WENO`.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import equinox as eqx
import hj_reachability as hj
import jax
import jax.numpy as jnp
import numpy as np

from hj_cases import Waves, by_shooting, grid, spec, untrained
from hj_timing import fastest
from machine import describe

TIME, NODES = 0.5, 2048
TARGETS = (1e-3, 1e-5, 1e-7)
CFL_NUMBERS = (1.4, 1.0, 0.75, 0.5, 0.35, 0.25)

#: For each target: points on each axis, and the CFL number.
WENO = {
    "pendulum-2d": ((15, 0.75), (40, 0.5), (105, 0.25)),
    "advection-2d": ((16, 1.0), (42, 0.5), (112, 0.35)),
    "pendulum-3d": ((15, 0.75), (42, 0.5), (119, 0.25)),
}
#: For each target: RK4 steps, and particles on each axis.
CHARACTERISTICS = {
    "pendulum-2d": ((1, 14), (3, 24), (8, 44)),
    "advection-2d": ((1, 14), (2, 24), (5, 40)),
    "pendulum-3d": ((1, 16), (3, 26), (9, 48)),
}


class Dynamics(hj.Dynamics):
    """The peer needs only H, and a bound on ∇ₚH for its dissipation."""

    def __init__(self, name: str) -> None:
        self.name = name

    def hamiltonian(self, q: Any, time: Any, value: Any, p: Any) -> Any:
        if self.name == "advection":
            return jnp.sum(self._speed(q) * p)
        return jnp.sum(p**2 / 2 - jnp.cos(q))

    def partial_max_magnitudes(self, q: Any, time: Any, value: Any, box: Any) -> Any:
        return self._speed(q) if self.name == "advection" else box.max_magnitudes

    def _speed(self, q: Any) -> Any:
        return 1 + jnp.sin(jnp.roll(q, -1)) / 2

    __call__ = optimal_control_and_disturbance = None


def parts(case: str) -> tuple[str, int]:
    name, _, dimension = case.partition("-")
    return name, int(dimension[0])


@cache
def problem(case: str, points: int) -> tuple[Any, Callable[[Any], float]]:
    """u₀ on a grid, and the function that measures an answer's error there."""
    name, dimension = parts(case)
    x, initial = grid(points, dimension), Waves.standard(dimension)
    nodes = np.random.default_rng(0).permutation(points**dimension)[:NODES]
    truth = by_shooting(name, initial, TIME, x.reshape(dimension, -1)[:, nodes])
    return jnp.asarray(initial(x)), lambda u: float(np.abs(np.ravel(u)[nodes] - truth).max())


@cache
def weno(case: str, points: int) -> Callable[[float], Any]:
    """The peer's compiled solve, as a function of the CFL number."""
    name, dimension = parts(case)
    box = hj.sets.Box(jnp.zeros(dimension), jnp.full(dimension, 2 * np.pi))
    mesh = hj.Grid.from_lattice_parameters_and_boundary_conditions(
        box, (points,) * dimension, periodic_dims=tuple(range(dimension))
    )
    dynamics, values = Dynamics(name), problem(case, points)[0]

    def solve(cfl: float, mesh: Any, values: Any) -> Any:
        # Of the peer's three schemes of dissipation, this is the least dissipative.
        local = hj.artificial_dissipation.local_local_lax_friedrichs
        settings = hj.SolverSettings(artificial_dissipation_scheme=local, CFL_number=cfl)
        return hj.step(settings, dynamics, mesh, 0.0, values, TIME, progress_bar=False)

    compiled = jax.jit(solve).lower(1.0, mesh, values).compile()
    return lambda cfl: compiled(cfl, mesh, values)


def characteristics(case: str, steps: int, particles: int, decoder: Any, values: Any) -> Any:
    name, dimension = parts(case)
    solver = {"kind": "rk4", "steps": steps, "max_drift": 1e-2}
    approximator = {"kind": "exact-flow", "solver": solver}
    model = untrained(
        spec(name, dimension, points=particles, approximator=approximator, decoder=decoder)
    )
    compiled = eqx.filter_jit(lambda u: model(u)).lower(values).compile()
    return lambda: compiled(values)


def measure(call: Callable[[], Any], error_of: Callable[[Any], float]) -> tuple[float, float]:
    """Seconds and error. A call that takes seconds is not repeated."""
    started = time.perf_counter()
    answer = jax.block_until_ready(call())
    seconds = time.perf_counter() - started
    return (seconds if seconds > 5 else min(seconds, fastest(call))), error_of(answer)


def compare(case: str) -> None:
    rows = zip(TARGETS, WENO[case], CHARACTERISTICS[case], strict=True)
    for target, (points, cfl), (steps, particles) in rows:
        values, error_of = problem(case, points)
        solve = weno(case, points)
        peer, error = measure(lambda: solve(cfl), error_of)  # noqa: B023 (called at once)
        print(f"{case} to {target:.0e}")
        print(f"  WENO5      {points:4} points    {1e3 * peer:10.2f} ms  error {error:.1e}")
        decoder = {"kind": "viscosity", "tolerance": target}
        ours, error = measure(characteristics(case, steps, particles, decoder, values), error_of)
        verdict = f"{peer / ours:.3g} times as fast" if error <= target else "TARGET MISSED"
        timing = f"{1e3 * ours:10.2f} ms  error {error:.1e}"
        print(f"  viscosity  {particles:4} particles {timing}  {verdict}", flush=True)


def least_points(case: str, cfl: float, target: float, points: int) -> float:
    """The coarsest grid that meets the target, to about 2%, or infinity if none is near."""
    errors: dict[int, float] = {}
    while points not in errors and len(errors) < 5:
        errors[points] = error = problem(case, points)[1](weno(case, points)(cfl))
        if 0.9 * target < error <= target or not error < 10 * target:
            break
        points = math.ceil(points * (error / target) ** (1 / 5))
    return min((n for n, error in errors.items() if error <= target), default=math.inf)


def tune(case: str) -> None:
    """Tries every CFL number in two dimensions. In three, it keeps the recorded one."""
    dimension = parts(case)[1]
    for target, (points, recorded) in zip(TARGETS, WENO[case], strict=True):
        numbers = CFL_NUMBERS if dimension == 2 else (recorded,)
        grids = {cfl: least_points(case, cfl, target, points) for cfl in numbers}
        best = min(grids, key=lambda cfl: grids[cfl] ** (dimension + 1) / cfl)
        print(f"{case} to {target:.0e}: ({grids[best]}, {best}) of {grids}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(WENO))
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    print(describe("banach", "jax", "hj_reachability"))
    for case in arguments.cases:
        (tune if arguments.tune else compare)(case)


if __name__ == "__main__":
    main()
