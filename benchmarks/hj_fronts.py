"""Kinked data and long times, beside hj_reachability's WENO5.

    pip install ".[peers]"
    python benchmarks/hj_fronts.py

Banach runs at its default settings, through `Model.solve`, and its times include any compilation.
WENO's times leave its compilation out.
"""

import time
from collections.abc import Callable
from typing import Any

import hj_reachability as hj
import jax
import jax.numpy as jnp
import numpy as np

from hj_cases import grid, untrained
from machine import describe

CIRCLES = ((0.41, 0.1, 0.2), (-0.33, -0.07, 0.25))
SQUARE = {"domain": {"x": [-1, 1], "y": [-1, 1]}}
RING = {"domain": {"x": [0, "2*pi"]}, "periodic": True}
#: Each with its H, its initial data as text and as code, its time, and its potential's strength.
LONG_RUNS = (
    (
        "p_x**2 / 2 - cos(x)",
        "0.5 * sin(x) + 0.2 * cos(x)",
        lambda x: 0.5 * np.sin(x) + 0.2 * np.cos(x),
        12,
        1,
    ),
    ("p_x**2 / 2", "abs(sin(x))", lambda x: np.abs(np.sin(x)), 6, 0),
)


class Dynamics(hj.Dynamics):
    """H = |p|²/2 − gravity × cos x, or H = |p| with no gravity given."""

    def __init__(self, gravity: float | None) -> None:
        self.gravity = gravity

    def hamiltonian(self, q: Any, time: Any, value: Any, p: Any) -> Any:
        if self.gravity is None:
            return jnp.linalg.norm(p)
        return jnp.sum(p**2 / 2 - self.gravity * jnp.cos(q))

    def partial_max_magnitudes(self, q: Any, time: Any, value: Any, box: Any) -> Any:
        return jnp.ones_like(q) if self.gravity is None else box.max_magnitudes

    __call__ = optimal_control_and_disturbance = None


def timed(call: Callable[[], Any]) -> tuple[np.ndarray, float]:
    started = time.perf_counter()
    return np.asarray(call()), time.perf_counter() - started


def by_weno(
    dynamics: Dynamics, mesh: Any, values: np.ndarray, end: float
) -> tuple[np.ndarray, float]:
    local = hj.artificial_dissipation.local_local_lax_friedrichs
    settings = hj.SolverSettings(artificial_dissipation_scheme=local)

    def solve(mesh: Any, values: Any) -> Any:
        return hj.step(settings, dynamics, mesh, 0.0, values, float(end), progress_bar=False)

    compiled = jax.jit(solve).lower(mesh, values).compile()
    return timed(lambda: compiled(mesh, values))


def by_banach(space: Any, data: Any, samples: np.ndarray, expected: np.ndarray) -> None:
    model = untrained({"input": space, "data": {"kind": "hamilton-jacobi", **data}})
    for name, given in (("expression", None), ("samples", samples)):
        started = time.perf_counter()
        result = model.solve(given, resolution=samples.shape)
        seconds = time.perf_counter() - started
        (values,) = result.filter_by_attrs(role="prediction").values()
        report(f"Banach, {name}", values.values.reshape(expected.shape) - expected, seconds)
        print(f"    estimate {result['error_estimate'].item():.1e}: {result['method'].item()}")


def report(name: str, errors: np.ndarray, seconds: float) -> None:
    largest, median = np.abs(errors).max(), np.median(np.abs(errors))
    print(f"  {name:20} {seconds:7.2f} s  largest {largest:.1e}  median {median:.1e}", flush=True)


def circles(points: int, grown: float) -> np.ndarray:
    """The exact solution after the time `grown`."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, points)] * 2, indexing="ij")
    return np.min([np.maximum(np.hypot(x - a, y - b) - grown, 0) - r for a, b, r in CIRCLES], 0)


def merging_fronts(end: float = 0.3) -> None:
    print(
        f"Merging fronts at t = {end}, against the closed form on 129² points (cell {1 / 64:.1e})"
    )
    text = ", ".join(f"norm(x - {a}, y - {b}) - {r}" for a, b, r in CIRCLES)
    data = {"hamiltonian": "norm(p_x, p_y)", "time": end, "initial": f"min({text})"}
    by_banach(SQUARE, data, circles(129, 0), circles(129, end))
    for stride in (1, 4):
        points = 128 * stride + 1
        box = hj.sets.Box(-jnp.ones(2), jnp.ones(2))
        mesh = hj.Grid.from_lattice_parameters_and_boundary_conditions(box, (points, points))
        values, seconds = by_weno(Dynamics(None), mesh, circles(points, 0), end)
        report(f"WENO5, {points}²", values[::stride, ::stride] - circles(129, end), seconds)


def long_run(hamiltonian: str, text: str, initial: Any, end: float, gravity: float) -> None:
    print(f"H = {hamiltonian}, u₀ = {text}, t = {end}, on 256 points")
    box = hj.sets.Box(jnp.zeros(1), jnp.full(1, 2 * np.pi))
    runs = {}
    for points in (2048, 4096):
        mesh = hj.Grid.from_lattice_parameters_and_boundary_conditions(
            box, (points,), periodic_dims=0
        )
        values, seconds = by_weno(Dynamics(gravity), mesh, initial(grid(points, 1)[0]), end)
        runs[points] = values[:: points // 256], seconds
    # WENO's error is of first order at a kink, so this is its limit.
    converged = 2 * runs[4096][0] - runs[2048][0]
    report("WENO5, 4096", runs[4096][0] - converged, runs[4096][1])
    data = {"hamiltonian": hamiltonian, "time": end, "initial": text}
    by_banach(RING, data, initial(grid(256, 1)[0]), converged)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    print(describe("banach", "jax", "hj_reachability"))
    merging_fronts()
    for case in LONG_RUNS:
        long_run(*case)


if __name__ == "__main__":
    main()
