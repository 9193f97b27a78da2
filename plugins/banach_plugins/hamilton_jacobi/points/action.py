"""The cost of a path, as a smooth function of the numbers that steer it.

The numbers give a control system's inputs. For a bare H they give a momentum p, which moves the
path at the velocity v = ∇ₚH for the cost L = p·v − H. That is the Lagrangian at v for any p, so
every plan is a true path, whose cost bounds u from above.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import BanachError
from banach.expressions import Expression
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.control.game import Game
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.points.formulas import BLUR, landmarks, rounded
from banach_plugins.hamilton_jacobi.points.source import HamiltonJacobiPoints
from banach_plugins.particles.spaces import phase_names

Vector = Float[Array, " dim"]
#: The steering numbers at evenly spaced times, from the query's back to the initial data's.
Plan = Float[Array, "nodes inputs"]

_SAMPLES = 512
#: The classical Runge–Kutta method: where each stage is taken, and its weight.
_STAGES = np.array([[0, 1 / 6], [1 / 2, 1 / 3], [1 / 2, 1 / 3], [1, 1 / 6]])


class Task(NamedTuple):
    """What a path's cost depends on, besides its plan."""

    point: Vector
    duration: Float[Array, ""]
    #: How much kinks are rounded.
    blur: Float[Array, ""]


@final
@dataclass(frozen=True, eq=False)
class Action:
    """A problem's expressions with rounded kinks, and its units. Make one with `action_of`.

    Attributes:
        equation: The equation as it was given.
        game: The control system's inputs, or None for a bare H.
        initial: The initial data.
        formulas: The rate of each state and then the running cost, or else H alone.
        scale: About how much u varies in the box.
        landmarks: Where the initial data may have narrow wells. See `formulas.landmarks`.
    """

    equation: Equation
    game: Game | None
    initial: Expression
    formulas: tuple[Expression, ...]
    scale: float
    landmarks: Floats

    @property
    def width(self) -> int:
        """How many numbers steer a path at each time."""
        if self.game is None:
            return self.equation.domain.dimension
        return max(1, sum(len(each.names) for each in self.game.sets))

    @property
    def is_smooth(self) -> bool:
        return not any(BLUR in each.names for each in (self.initial, *self.formulas))

    def follow(
        self, task: Task, plan: Plan, kicks: Float[Array, "nodes dim"] | None = None
    ) -> tuple[Float[Array, "nodes dim"], Float[Array, " nodes"]]:
        """The state and the running cost at each node of a plan.

        The `kicks` are added to the states, so that the cost's gradient in them is ∇u there.
        """
        steps = len(plan) - 1
        length = task.duration / steps
        kicks = jnp.zeros((len(plan), len(task.point)), plan.dtype) if kicks is None else kicks

        def step(here: Array, piece: tuple[Array, ...]) -> tuple[Array, Array]:
            before, after, elapsed, kick = piece

            def stage(rate: Array, row: Array) -> tuple[Array, Array]:
                share, weight = row
                state = (here + share * length * rate)[:-1]
                steering = before + share * (after - before)
                velocity, cost = self.rates(task, state, steering, elapsed - share * length)
                rate = jnp.append(-velocity, cost)
                return rate, weight * rate

            _, rates = jax.lax.scan(stage, jnp.zeros_like(here), jnp.asarray(_STAGES, here.dtype))
            there = here + length * rates.sum(axis=0) + jnp.append(kick, 0.0)
            return there, there

        first = jnp.append(task.point + kicks[0], 0.0)
        times = task.duration - length * jnp.arange(steps, dtype=plan.dtype)
        _, later = jax.lax.scan(step, first, (plan[:-1], plan[1:], times, kicks[1:]))
        path = jnp.concatenate([first[None], later])
        return path[:, :-1], path[:, -1]

    def final_cost(self, task: Task, state: Vector) -> Float[Array, ""]:
        """The initial data at a state."""
        values = self._values(task, state, task.duration)
        return jnp.asarray(jnp.zeros_like(task.blur) + self.initial.evaluate(values, jnp))

    def rates(
        self, task: Task, state: Vector, steering: Float[Array, " inputs"], elapsed: Array
    ) -> tuple[Vector, Float[Array, ""]]:
        """The velocity as the elapsed time grows, and the running cost."""
        if self.game is None:
            momentum = steering * self.momentum_units.astype(state.dtype)
            energy, velocity = jax.value_and_grad(self.energy, 2)(task, state, momentum, elapsed)
            return velocity, momentum @ velocity - energy
        values = self._values(task, state, elapsed) | self.inputs(steering)
        rates = jnp.stack(
            [jnp.zeros_like(task.blur) + f.evaluate(values, jnp) for f in self.formulas]
        )
        return -rates[:-1] if self.equation.backward else rates[:-1], rates[-1]

    def energy(
        self, task: Task, state: Vector, momentum: Vector, elapsed: Array
    ) -> Float[Array, ""]:
        """H, for time that runs forward."""
        if self.game is not None:
            energy = self.equation.energy(state, momentum, jnp, elapsed)
        else:
            names = phase_names(self.equation.domain)[len(state) :]
            values = self._values(task, state, elapsed) | dict(zip(names, momentum, strict=True))
            energy = self.formulas[0].evaluate(values, jnp) * (-1 if self.equation.backward else 1)
        return jnp.asarray(jnp.zeros_like(task.blur) + energy)

    def inputs(self, steering: Float[Array, " inputs"]) -> dict[str, Array]:
        """A control system's inputs by name. Bounded ones are steered within the unit ball."""
        inputs: dict[str, Array] = {}
        for each in self.game.sets if self.game else ():
            own = steering[len(inputs) : len(inputs) + len(each.names)]
            if each.radius is None:
                values = own * (self.scale / (each.weight * self.equation.time)) ** 0.5
            else:
                values = each.centre + each.radius * own
            inputs.update(zip(each.names, values, strict=True))
        return inputs

    def folded(self, free: Plan) -> Plan:
        """The plan that any numbers stand for. A sine folds them into their bounds."""
        return self._rescaled(free, jnp.sin)

    def unfolded(self, plan: Plan) -> Plan:
        """The inverse of `folded`, a little inside the bounds, on which it has no gradient."""
        return self._rescaled(plan, lambda length: jnp.arcsin(jnp.minimum(length, 1 - 1e-4)))

    def _rescaled(self, plan: Plan, change: Callable[[Array], Array]) -> Plan:
        """The plan with the length of each bounded set of inputs changed."""
        first = 0
        for each in self.game.sets if self.game else ():
            columns = slice(first, first + len(each.names))
            if each.radius is not None:
                length = jnp.sqrt(jnp.sum(plan[:, columns] ** 2, axis=1, keepdims=True) + 1e-24)
                plan = plan.at[:, columns].set(plan[:, columns] * change(length) / length)
            first = columns.stop
        return plan

    @property
    def momentum_units(self) -> Floats:
        """For a bare H, the momenta that a plan of ones stands for."""
        return _momentum_units(self.equation.domain, self.scale)

    def _values(self, task: Task, state: Vector, elapsed: Array) -> dict[str, Any]:
        clock = self.equation.start + (-elapsed if self.equation.backward else elapsed)
        return dict(zip(self.equation.domain.names, state, strict=True)) | {
            "t": clock,
            BLUR: task.blur,
        }


@lru_cache(maxsize=16)
def action_of(source: HamiltonJacobiPoints, domain: Domain) -> Action:
    """The action of a source's problem. It is kept, so that its search is compiled once.

    Raises:
        BanachError: If H is not convex in p.
    """
    equation, rng = source.equation_on(domain), np.random.default_rng(0)
    states = np.array([rng.uniform(axis.lower, axis.upper, _SAMPLES) for axis in domain.axes])
    elapsed = rng.uniform(0, equation.time, _SAMPLES)
    samples = dict(zip(domain.names, states, strict=True))
    samples["t"] = source.start + (-elapsed if equation.backward else elapsed)
    initial = rounded(source.initial, samples)
    with np.errstate(all="ignore"):
        heights = initial.evaluate(samples | {BLUR: 0.0}, np)
        at_rest = equation.energy(states, 0 * states, np, elapsed)
    scale = (
        float(np.ptp(np.nan_to_num(heights)) + equation.time * np.ptp(np.nan_to_num(at_rest)))
        or 1.0
    )
    game = source.system and source.system.game(domain, backward=equation.backward)
    if source.system is None:
        momenta = _momentum_units(domain, scale)[:, None] * rng.standard_normal(states.shape)
        _check_convex(equation, states, momenta, elapsed)
        samples.update(zip(phase_names(domain)[domain.dimension :], momenta, strict=True))
        texts = [str(source.hamiltonian)]
    else:
        samples.update(dict.fromkeys(source.system.control.names, 0 * elapsed))
        texts = [*map(source.system.dynamics.__getitem__, domain.names), source.system.running_cost]
    formulas = tuple(rounded(text, samples) for text in texts)
    return Action(equation, game, initial, formulas, scale, landmarks(source.initial, domain))


def _momentum_units(domain: Domain, scale: float) -> Floats:
    return np.asarray(
        np.array([scale / axis.length for axis in domain.axes]) / domain.dimension**0.5
    )


def _check_convex(equation: Equation, states: Floats, momenta: Floats, elapsed: Floats) -> None:
    """Raise if H at the middle of some chord lies above it. Chords of many lengths are tried."""
    one_axis = np.eye(len(momenta))[:, np.arange(_SAMPLES) % len(momenta)]
    for size in np.geomspace(1e-3, 1e2, 11):
        for chord in (np.roll(momenta, 1, axis=1), np.roll(momenta, 1, axis=1) * one_axis):
            with np.errstate(all="ignore"):
                before, middle, after = (
                    equation.energy(states, size * (momenta + way * chord / 2), np, elapsed)
                    for way in (-1, 0, 1)
                )
            typical = np.abs(np.nan_to_num(middle, posinf=0, neginf=0)).mean()
            rounding = 1e-10 * (np.abs(before) + np.abs(after) + typical)
            if np.any(2 * middle > before + after + rounding):
                shape = "concave, since time runs backward" if equation.backward else "convex"
                raise BanachError(
                    f"expected a Hamiltonian that is {shape} in p, as that of a least cost is",
                    hint="for the opposite one, solve for −u, whose Hamiltonian is −H(x, −p); any "
                    "other needs the source `hamilton-jacobi`, with up to three axes",
                )
