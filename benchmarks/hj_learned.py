"""Trains the bundled pendulum specs, scores them end to end, and weighs the network against RK4.

    python benchmarks/hj_learned.py pendulum pendulum-2d [--set KEY=VALUE]...

The error is the largest over 20 random initial data and 256 points, against shooting with SciPy.
"""

import argparse
import time
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

import banach
from banach_plugins.hamilton_jacobi.flows.samples import starting_states
from banach_plugins.hamilton_jacobi.solvers.settings import Rk4
from hj_cases import Waves, by_shooting, flow, grid
from hj_timing import fastest
from machine import describe

INPUTS, QUERIES, PARTICLES = 20, 256, 2**14


def end_to_end(model: banach.Model, duration: float) -> str:
    """The largest error with the learned flow, and with the exact one in its place."""
    dimension, rng = model.operator.input.domain.dimension, np.random.default_rng(1)
    initials = [Waves.random(dimension, rng) for _ in range(INPUTS)]
    inputs = np.stack([initial(grid(64, dimension)) for initial in initials])
    points = rng.uniform(0, 2 * np.pi, (dimension, QUERIES))
    exact = replace(model, operator=replace(model.operator, approximator=model.approximator.exact))
    try:
        answers = [each.predict(inputs, points=points.T) for each in (model, exact)]
    except banach.RefusalError as refusal:
        return f"no error end to end ({refusal.message})"
    truth = np.stack([by_shooting("pendulum", initial, duration, points) for initial in initials])
    learned, floor = (np.abs(answer - truth).max() for answer in answers)
    return f"error {learned:.1e} (exact flow: {floor:.1e})"


def against_rk4(model: banach.Model, training_seconds: float) -> str:
    """Compares the network with the fewest RK4 steps that are as accurate."""
    network = model.approximator
    equation = network.exact.equation
    starts = starting_states(equation, network.max_momentum / 1.05, PARTICLES, seed=1)
    truth, state = flow("pendulum", starts, equation.time), jnp.asarray(starts)

    def error_in_u(end: Any) -> float:
        """δz − p·δq, which is how an error in a particle's state shows in the solution."""
        astray = np.split(np.asarray(end)[:-1] - truth[:-1], 2)[0]
        momenta = np.split(truth[:-1], 2)[1]
        return float(np.abs(end[-1] - truth[-1] - np.sum(momenta * astray, axis=0)).max())

    learned = eqx.filter_jit(network.unguarded)
    error = error_in_u(learned(state))
    solver = Rk4(steps=1, max_drift=1)
    while error_in_u(solver.advance(equation, state)) > error:
        solver = Rk4(steps=solver.steps + 1, max_drift=1)
    ours = fastest(lambda: learned(state)) / PARTICLES
    rk4 = fastest(lambda: solver.advance(equation, state)) / PARTICLES
    repaid = f"after {training_seconds / (rk4 - ours):.1e} particles" if rk4 > ours else "never"
    return (
        f"flow error {error:.1e}; network {1e9 * ours:.0f} ns a particle, "
        f"{solver.steps} RK4 steps {1e9 * rk4:.0f} ns; training is repaid {repaid}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    print(describe("banach", "jax", "optax"))
    for name in arguments.specs:
        spec = banach.load_spec(name, arguments.overrides)
        started = time.monotonic()
        model = banach.train(spec)
        seconds = time.monotonic() - started
        print(f"{name}: trained in {seconds:.0f} s; {end_to_end(model, spec.data.time)}")
        print(f"  {against_rk4(model, seconds)}", flush=True)


if __name__ == "__main__":
    main()
