"""Answers for `least-action`: the value at a point, with its gradient, control and path."""

from dataclasses import dataclass
from typing import final

import jax
import jax.numpy as jnp
import numpy as np

from banach import Operator, RefusalError, Sampled
from banach.geometry import Floats, Mesh
from banach.operator import Answer, Paths, Predictor, Question
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.points.action import Action, action_of
from banach_plugins.hamilton_jacobi.points.modules import FEWER_MINIMA, TOO_MANY_MINIMA
from banach_plugins.hamilton_jacobi.points.optimum import ACCEPTED, Optimum, optimum
from banach_plugins.hamilton_jacobi.points.source import HamiltonJacobiPoints

_MOST_STEPS = 512


@final
@dataclass(frozen=True)
class AtPoints(Predictor):
    """Finds the optimal path from each point, with more steps until its error is small.

    Attributes:
        source: The problem.
        domain: Its box.
        steps: The steps of the first attempt.
    """

    source: HamiltonJacobiPoints
    domain: Domain
    steps: int

    @property
    def extras(self) -> tuple[str, ...]:
        return ("gradient", *(("control",) if self.source.system else ()))

    def answer(
        self, operator: Operator, function: Sampled | None, query: Mesh, question: Question
    ) -> list[Answer]:
        answers = []
        for time in question.times or (self.source.time,):
            action = self._action(time)
            best, notes = self._optimum(action, function, time)
            extras: dict[str, Floats] = {}
            if "gradient" in question.extras:
                names = (f"gradient_{name}" for name in self.domain.names)
                extras.update(zip(names, map(np.asarray, best.gradient), strict=True))
            if "control" in question.extras:
                extras |= {name: each[0, ...] for name, each in _inputs(action, best).items()}
                extras |= _sharpened(action, best, time)
            answers.append(Answer(np.reshape(best.cost, 1), extras, notes))
        return answers

    def paths(self, operator: Operator, function: Sampled | None, query: Mesh) -> Paths:
        time = self.source.time
        action = self._action(time)
        best, notes = self._optimum(action, function, time)
        columns: dict[str, Floats] = {
            "time": np.linspace(time, self.source.start, len(best.states))
        }
        columns.update(zip(self.domain.names, np.asarray(best.states).T, strict=True))
        columns |= _inputs(action, best) | {"cost": np.asarray(best.costs)}
        # Every point's path has the same times, however many steps it took.
        every = (len(best.states) - 1) // self.steps
        return Paths({name: column[None, ::every] for name, column in columns.items()}, notes)

    def _action(self, time: float) -> Action:
        """One action serves all times on the same side of the start."""
        source = self.source
        if (time - source.start) * (source.time - source.start) < 0:
            source = source.model_copy(update={"time": time})
        return action_of(source, self.domain)

    def _optimum(
        self, action: Action, function: Sampled | None, time: float
    ) -> tuple[Optimum, dict[str, float | str]]:
        assert function is not None
        accepted, steps = self.source.tolerance or ACCEPTED * action.scale, self.steps
        duration = np.asarray(abs(time - self.source.start), float)
        error = 2 * max(action.scale, accepted)
        while True:
            with jax.enable_x64(True):
                point = jnp.asarray(np.asarray(function.values, float))
                best, is_confirmed = jax.device_get(
                    optimum(action, point, jnp.asarray(duration), steps)
                )
            if not np.isfinite(best.cost):
                raise RefusalError(
                    "no path from this point has a finite cost",
                    hint="check that the expressions have values near it, and that the cost is "
                    "bounded below",
                )
            if best.error <= accepted:
                break
            if 2 * steps > _MOST_STEPS or not best.error < error / 2:
                raise RefusalError(
                    f"with {steps} steps the error is about {best.error:.2g}, not {accepted:.2g}",
                    hint="set data.tolerance to the error that you accept; give bounded controls "
                    "as a `system`; and check that the cost is bounded below",
                )
            error, steps = float(best.error), 2 * steps
        if not is_confirmed:
            raise RefusalError(TOO_MANY_MINIMA, hint=FEWER_MINIMA)
        return best, {"method": f"least action, {steps} steps", "error_estimate": float(best.error)}


def _inputs(action: Action, best: Optimum) -> dict[str, Floats]:
    """The plan's inputs along the path."""
    with jax.enable_x64(True):
        return dict(jax.device_get(jax.vmap(action.inputs)(jnp.asarray(best.plan))))


def _sharpened(action: Action, best: Optimum, time: float) -> dict[str, Floats]:
    """The first inputs again, from the gradient, which is more accurate than the plan.

    An input with no square in the cost is left out: the gradient gives only its sign, and nothing
    where it should hold the state on a singular arc.
    """
    assert action.game is not None
    inputs = action.game.best_inputs(np.asarray(best.states[0]), np.asarray(best.gradient), time)
    weighted = (name for each in action.game.sets if each.weight for name in each.names)
    return {name: np.asarray(inputs[name]) for name in weighted}
