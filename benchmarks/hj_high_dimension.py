"""The solution at points in up to 12 dimensions: its error, its cost, and a learned flow's.

    python benchmarks/hj_high_dimension.py

H = |p|²/2 − V(x) for a chain of springs, V = Σ (xᵢ − xᵢ₋₁)²/2 with x₀ = 0. The initial data are one
bowl |x − c|²/2, or the lower of two. In the chain's modes, the solution has a closed form.
"""

import time
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

import banach
from hj_timing import fastest

TIME, POINTS = 1.0, 8


def exact(x: np.ndarray, centre: float) -> np.ndarray:
    """u at points of shape (point, dimension), from one bowl."""
    dimension = x.shape[1]
    stretch = np.eye(dimension) - np.eye(dimension, k=-1)
    squares, modes = np.linalg.eigh(stretch.T @ stretch)
    y, c, rate = x @ modes, np.full(dimension, centre) @ modes, np.sqrt(squares)
    cosh, sinh = np.cosh(rate * TIME), np.sinh(rate * TIME)
    return (((rate * sinh + cosh) * y**2 - 2 * c * y + cosh * c**2) / (cosh + sinh / rate)).sum(
        1
    ) / 2


def spec(dimension: int, centres: list[float]) -> dict:
    names = [f"x{index}" for index in range(1, dimension + 1)]
    kinetic = " + ".join(f"p_{name}**2" for name in names)
    springs = " + ".join(f"({a} - {b})**2" for a, b in zip(names, [0, *names], strict=False))
    bowls = [" + ".join(f"({name} - {centre})**2/2" for name in names) for centre in centres]
    data = {
        "kind": "hamilton-jacobi-points",
        "hamiltonian": f"({kinetic})/2 - ({springs})/2",
        "initial": bowls[0] if len(bowls) == 1 else f"min({', '.join(bowls)})",
        "box": [-2, 2],
        "time": TIME,
    }
    return {"input": {"domain": {}, "channels": names}, "data": data}


def measure(dimension: int, centres: list[float]) -> float:
    """Print the error and the times, and give the seconds for a point."""
    model = banach.train(spec(dimension, centres), quiet=True)
    x = np.random.default_rng(0).uniform(-2, 2, (POINTS, dimension))
    started = time.perf_counter()
    model.solve(x[:1])
    compiled = time.perf_counter()
    result = model.solve(x)
    seconds = (time.perf_counter() - compiled) / POINTS
    errors = np.abs(result.u.values - np.min([exact(x, centre) for centre in centres], axis=0))
    print(
        f"{dimension:2} dimensions, {len(centres)} bowls: error {errors.max():.1e}, estimate "
        f"{result.error_estimate.max():.1e}, {seconds:.3f} s a point, first call "
        f"{compiled - started:.0f} s",
        flush=True,
    )
    return seconds


def pendulum_flow(state: jax.Array, steps: int) -> jax.Array:
    """RK4 for (q, p) ↦ (q, p, action) on a ring of pendulums. Springs' flow would be linear."""

    def energy(q: jax.Array, p: jax.Array) -> jax.Array:
        return p @ p / 2 - jnp.cos(q - jnp.roll(q, 1)).sum()

    def rate(y: jax.Array) -> jax.Array:
        q, p = jnp.split(y[:-1], 2)
        value, force = jax.value_and_grad(energy)(q, p)
        return jnp.concatenate([p, -force, (p @ p - value)[None]])

    def step(_: int, y: jax.Array, h: float = TIME / steps) -> jax.Array:
        a = rate(y)
        b = rate(y + h / 2 * a)
        c = rate(y + h / 2 * b)
        return y + h / 6 * (a + 2 * b + 2 * c + rate(y + h * c))

    return jax.lax.fori_loop(0, steps, step, jnp.append(state, 0))


def measure_learned_flow(dimension: int = 10, steps: int = 6000, batch: int = 128) -> None:
    """Fit a network to the flow, and compare it with RK4 in the error that it would give u."""
    states = np.random.default_rng(0).uniform(-1, 1, (2**14, 2 * dimension))
    ends = jax.jit(jax.vmap(partial(pendulum_flow, steps=32)))(states)
    test, mean, size = slice(0, 1024), ends.mean(axis=0), ends.std(axis=0)
    network = eqx.nn.MLP(
        2 * dimension, 2 * dimension + 1, 128, 2, jax.nn.gelu, key=jax.random.key(0)
    )
    weights, rest = eqx.partition(network, eqx.is_array)
    optimizer = optax.adam(optax.cosine_decay_schedule(1e-2, steps))

    def learned(weights: eqx.Module, state: jax.Array) -> jax.Array:
        return mean + size * eqx.combine(weights, rest)(state)

    def update(carry: tuple, rows: jax.Array) -> tuple[tuple, None]:
        def loss(weights: eqx.Module) -> jax.Array:
            found = jax.vmap(partial(learned, weights))(jnp.asarray(states)[rows])
            return jnp.mean(((found - ends[rows]) / size) ** 2)

        changes, moments = optimizer.update(jax.grad(loss)(carry[0]), carry[1])
        return (optax.apply_updates(carry[0], changes), moments), None

    rows = np.random.default_rng(1).integers(test.stop, len(states), (steps, batch))
    started = time.perf_counter()
    weights = jax.block_until_ready(jax.lax.scan(update, (weights, optimizer.init(weights)), rows))[
        0
    ][0]
    print(f"The network trained for {time.perf_counter() - started:.0f} s.")
    flows = {"network": partial(learned, weights)}
    flows |= {f"RK4, {count} steps": partial(pendulum_flow, steps=count) for count in (2, 4)}
    for name, flow in flows.items():
        moved = partial(jax.jit(jax.vmap(flow)), states[test])
        astray = moved() - ends[test]
        errors = astray[:, -1] - jnp.sum(astray[:, :dimension] * ends[test, dimension:-1], axis=1)
        microseconds = 1e6 * fastest(moved, seconds=0.2) / test.stop
        print(f"{name}: error {np.abs(errors).max():.1e}, {microseconds:.1f} µs a path")


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    dimensions = [4, 10, 12]
    seconds = [measure(dimension, [0.7]) for dimension in dimensions]
    power = np.polyfit(np.log(dimensions), np.log(seconds), 1)[0]
    print(f"The cost grows as the dimension to the power {power:.1f}.")
    measure(10, [0.7, -0.4])
    measure_learned_flow()


if __name__ == "__main__":
    main()
