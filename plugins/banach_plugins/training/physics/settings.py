"""Settings of the objective that learns from the equations."""

import math
from dataclasses import replace
from typing import final

from banach import Approximator, BanachError, Objective
from banach.components import Phase, Problem, Recipe, Task

#: Many small steps gain the most, since every input may be new.
_LEAST_IN_A_BATCH = 4
_LEAST_STEPS = 4000


@final
class FromPhysics(Objective):
    """Trains on unsolved inputs by the equations, and on any solved pairs as `supervised` does.

    For an unsolved input, a Gauss–Newton step on the residual estimates the prediction's error,
    and the loss is that estimate. So every term is a relative error, and none needs a weight. It
    is the default if the spec has equations.
    """

    kind = "physics"
    takes_unsolved = True

    @classmethod
    def recipe(cls, recipe: Recipe) -> Recipe:
        return replace(
            recipe,
            optimizer="soap",
            optimizer_settings=recipe.optimizer_settings if recipe.optimizer == "soap" else {},
            batch_size=max(recipe.batch_size // 5, _LEAST_IN_A_BATCH),
            epochs=math.ceil(recipe.epochs / 2),
            steps=max(recipe.steps, _LEAST_STEPS),
        )

    def check(self, problem: Problem, approximator: Approximator) -> None:
        if problem.physics is None or not problem.physics.equations:
            message = "it learns from equations, and the spec has none"
            raise BanachError(message, hint="add `physics.equations`, or leave the objective out")
        if problem.stepping is not None:
            raise BanachError(
                "it learns a solution over a whole domain, and not a step in time",
                hint="give the output an axis of time, or keep only `physics.conditions`",
            )
        if not approximator.trainable:
            raise BanachError(
                f"the approximator '{approximator.kind}' is fitted to solved pairs alone",
                hint="use one that gradient descent trains, such as fno or mlp",
            )

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.training.physics.modules import physics_phase

        return (physics_phase(task),)
