"""Drawn Hamilton–Jacobi problems with exact solutions that use none of Banach's code.

Most are a Hamiltonian h(p) in disguise. A change of coordinate, of gauge and of clock makes it
depend on x and t, and the Hopf–Lax formula still gives the solution. The tests import this module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray
Function = Callable[[Array], Array]

#: h(p), with `P` for p; its Legendre transform; and the speed beyond which that is infinite.
KINETIC: list[tuple[str, Function, float]] = [
    ("P**2 / 2", lambda v: v**2 / 2, np.inf),
    ("P**2 / 2 + P**4 / 4", lambda v: _quartic_action(v), np.inf),
    ("cosh(P)", lambda v: v * np.arcsinh(v) - np.sqrt(1 + v**2), np.inf),
    ("sqrt(1 + P**2)", lambda v: -np.sqrt(np.maximum(1 - v**2, 0)), 1.0),
    ("abs(P)", lambda v: 0 * v, 1.0),
    ("max(abs(P) - 0.5, 0)", lambda v: np.abs(v) / 2, 1.0),
    ("abs(P) + P**2 / 2", lambda v: np.maximum(np.abs(v) - 1, 0) ** 2 / 2, np.inf),
]


@dataclass(frozen=True)
class Drawn:
    """A problem, as the sections of a spec, with its data and solution at positions (dim, ...)."""

    family: str
    space: dict[str, Any]
    data: dict[str, Any]
    initial: Function
    solution: Function


def draw(rng: np.random.Generator) -> Drawn:
    families = [_disguised, _oscillator, _wall, _fronts, _separable]
    return families[rng.choice(5, p=[0.56, 0.12, 0.1, 0.12, 0.1])](rng)


def _disguised(rng: np.random.Generator) -> Drawn:
    """H = ±c(t) h(±(p − W′(x)) / φ′(x)), which is h itself for ±(u − W) at φ(x) and ∫c dt."""
    text, lagrangian, speed = KINETIC[rng.integers(len(KINETIC))]
    profile, initial = _profile(rng)
    sign = rng.choice([1, 1, -1])
    warp, gauge, pace = (_number(rng, 0.1, 0.4) * (rng.random() < 0.3) for _ in range(3))
    time = round(float(np.exp(rng.uniform(np.log(0.1), np.log(8)))), 3)
    momentum = f"({sign} * p_x - {gauge} * cos(x))" if gauge else f"({sign} * p_x)"
    if warp:
        momentum = f"({momentum} / (1 + {warp} * cos(x)))"
    hamiltonian = f"{sign} * ({text.replace('P', momentum)})"
    if pace:
        hamiltonian += f" * (1 + {pace} * cos(2 * t))"
    elapsed = time + pace * np.sin(2 * time) / 2

    def unwarped(z: Array) -> Array:
        x = z
        for _ in range(6 if warp else 0):
            x = x - (x + warp * np.sin(x) - z) / (1 + warp * np.cos(x))
        return x

    def start(z: Array) -> Array:
        x = unwarped(z)
        return initial(x) - gauge * np.sin(x)

    def solution(q: Array) -> Array:
        z = q[0] + warp * np.sin(q[0])
        return sign * (hopf_lax(start, lagrangian, speed, elapsed, z) + gauge * np.sin(q[0]))

    space = {"domain": {"x": [0, "2*pi"]}, "periodic": bool(rng.random() < 0.75)}
    data = {"hamiltonian": hamiltonian, "time": time, "initial": f"{sign} * ({profile})"}
    return Drawn("disguised", space, data, lambda q: sign * initial(q[0]), solution)


def _oscillator(rng: np.random.Generator) -> Drawn:
    """H = p²/2 ± ω²x²/2 on an open interval, whose action is known in closed form."""
    profile, initial = _profile(rng)
    sign, omega, time = rng.choice([1, -1]), _number(rng, 0.3, 1), _number(rng, 0.2, 1.2)
    cosine, sine = (np.cos, np.sin) if sign > 0 else (np.cosh, np.sinh)

    def solution(q: Array) -> Array:
        def cost(y: Array) -> Array:
            x, angle = q[0][..., None], omega * time
            action = omega * ((x**2 + y**2) * cosine(angle) - 2 * x * y) / (2 * sine(angle))
            return initial(y) + action

        return least(cost, q[0] - 15, q[0] + 15)

    hamiltonian = f"p_x**2 / 2 + {sign} * ({omega} * x)**2 / 2"
    data = {"hamiltonian": hamiltonian, "time": time, "initial": profile}
    return Drawn("oscillator", {"domain": {"x": [-2, 2]}}, data, lambda q: initial(q[0]), solution)


def _wall(rng: np.random.Generator) -> Drawn:
    """H = (p + b)²/2, with a falling value given at x = 0."""
    profile, initial = _profile(rng)
    drift, fall, time = _number(rng, 0, 1), _number(rng, 0.1, 1), _number(rng, 0.3, 3)
    corner = float(initial(np.zeros(())))

    def solution(q: Array) -> Array:
        x = q[0][..., None]

        def from_start(y: Array) -> Array:
            return initial(y) + (x - y) ** 2 / (2 * time) - drift * (x - y)

        def from_wall(ago: Array) -> Array:
            return corner - fall * (time - ago) + x**2 / (2 * ago) - drift * x

        zero = np.zeros_like(q[0])
        return np.minimum(
            least(from_start, zero, zero + 14), least(from_wall, zero + 1e-14, zero + time)
        )

    data = {"hamiltonian": f"(p_x + {drift})**2 / 2", "time": time, "initial": profile}
    data["boundary"] = {"x_min": f"{corner!r} - {fall} * t"}
    return Drawn("wall", {"domain": {"x": [0, "2*pi"]}}, data, lambda q: initial(q[0]), solution)


def _fronts(rng: np.random.Generator) -> Drawn:
    """Circles that grow at a speed which changes with time, and perhaps drift."""
    centres = np.round(rng.uniform(-0.5, 0.5, (rng.integers(1, 5), 2)), 3)
    radii = np.round(rng.uniform(0.05, 0.3, len(centres)), 3)
    time, growth = _number(rng, 0.05, 0.6), _number(rng, 0, 1) * (rng.random() < 0.3)
    drift = _number(rng, -0.5, 0.5) * (rng.random() < 0.5)

    def distance(q: Array, shift: float = 0, grown: float = 0) -> Array:
        gaps = [np.hypot(q[0] - a - shift, q[1] - b) for a, b in centres]
        return np.min(
            [np.maximum(gap - grown, 0) - r for gap, r in zip(gaps, radii, strict=True)], axis=0
        )

    circles = [f"norm(x - {a}, y - {b}) - {r}" for (a, b), r in zip(centres, radii, strict=True)]
    speed = f"(1 + {growth} * t) * " if growth else ""
    data = {"hamiltonian": f"{speed}norm(p_x, p_y) + {drift} * p_x", "time": time}
    data["initial"] = f"min({', '.join(circles)}, 9)"
    space = {"domain": {"x": [-1, 1], "y": [-1, 1]}}
    grown = time + growth * time**2 / 2
    return Drawn("fronts", space, data, distance, lambda q: distance(q, drift * time, grown))


def _separable(rng: np.random.Generator) -> Drawn:
    """The sum of two problems along skew lines. With opposite signs, H is not convex: a game."""
    sign, time = rng.choice([1, 1, 1, -1]), _number(rng, 0.2, 1.5)
    (first, along), (second, across) = _profile(rng), _profile(rng)
    (one, *law), (other, *other_law) = (KINETIC[index] for index in rng.choice([0, 3, 4], 2))

    def initial(q: Array) -> Array:
        return along(q[0] + q[1]) + sign * across(q[1])

    def solution(q: Array) -> Array:
        skew = hopf_lax(along, *law, time, q[0] + q[1])
        return skew + sign * hopf_lax(across, *other_law, time, q[1])

    hamiltonian = f"{one.replace('P', 'p_x')} + {sign} * ({other.replace('P', '(p_y - p_x)')})"
    text = f"{first.replace('(x', '((x + y)')} + {sign} * ({second.replace('(x', '(y')})"
    space = {"domain": {"x": [0, "2*pi"], "y": [0, "2*pi"]}, "periodic": True}
    data = {"hamiltonian": hamiltonian, "time": time, "initial": text}
    return Drawn("separable" if sign > 0 else "game", space, data, initial, solution)


def _profile(rng: np.random.Generator) -> tuple[str, Function]:
    """A function of period 2π, as text and as code. Three in four have kinks."""
    a, b = _number(rng, 0.3, 1), _number(rng, 0.05, 0.3)
    first, second, k = _number(rng, 0, 6), _number(rng, 0, 6), int(rng.integers(2, 4))
    one, other = f"{a} * sin(x + {first})", f"{b} * cos(x * {k} + {second})"
    text, combine = [
        (f"{one} + {other}", np.add),
        (f"abs({one}) + {other}", lambda f, g: np.abs(f) + g),
        (f"max({one}, {other})", np.maximum),
        (f"min({one}, {other})", np.minimum),
    ][rng.integers(4)]
    return text, lambda x: combine(a * np.sin(x + first), b * np.cos(k * x + second))


def _number(rng: np.random.Generator, lower: float, upper: float) -> float:
    return round(float(rng.uniform(lower, upper)), 3)


def hopf_lax(initial: Function, lagrangian: Function, speed: float, time: float, x: Array) -> Array:
    """min over y of u₀(y) + t L((x − y) / t), for data of period 2π and an even L."""
    reach = min(speed * time, 1.1 * np.pi)

    def cost(y: Array) -> Array:
        return initial(y) + time * lagrangian((x[..., None] - y) / time)

    return least(cost, x - reach, x + reach)


def least(cost: Function, lower: Array, upper: Array) -> Array:
    """The minimum over each interval. It closes in on the three lowest dips of a fine scan."""
    lower, upper = lower[..., None], upper[..., None]
    scan = lower + (upper - lower) * np.linspace(0, 1, 801)
    values = cost(scan)
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(1, 1)], constant_values=np.inf)
    dips = np.where((values <= padded[..., :-2]) & (values <= padded[..., 2:]), values, np.inf)
    minima = []
    for dip in np.moveaxis(np.argsort(dips)[..., :3], -1, 0):
        best = np.take_along_axis(scan, dip[..., None], -1)
        for zoom in range(14):
            window = (upper - lower) / 800 / 4**zoom * np.linspace(-1, 1, 9)
            trials = np.clip(best + window, lower, upper)
            values = cost(trials)
            best = np.take_along_axis(trials, values.argmin(-1)[..., None], -1)
        minima.append(values.min(-1))
    return np.min(minima, axis=0)


def _quartic_action(v: Array) -> Array:
    """p + p³ = v has one real root, by Cardano's formula."""
    root = np.sqrt(v**2 / 4 + 1 / 27)
    p = np.cbrt(v / 2 + root) + np.cbrt(v / 2 - root)
    return p**2 / 2 + 3 * p**4 / 4
