"""The optimal path from a point, with an estimate of the error of its cost.

The estimate rests on Pontryagin's principle. Let λ be the gradient of the cost that remains along
a path. Then ∫ H(x, λ) − (λ·v − L) dt is zero for an optimal path. For a convex problem, it bounds
how much any other path can gain, whether the plan is too coarse or the descent stopped early.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach_plugins.hamilton_jacobi.points.action import Action, Plan, Task, Vector
from banach_plugins.hamilton_jacobi.points.descent import minimise
from banach_plugins.hamilton_jacobi.points.search import search

#: Kinks are rounded by less and less. The search uses the first.
_BLURS = 10.0 ** -np.arange(2, 8)
_EVALUATIONS = 250
#: A plan is shaken by this much before it is refined, in case it sits on a saddle.
_JITTER = 1e-3
#: A path is checked with this many steps for each of its own.
_FINER = 3
#: Without a tolerance, the largest error that is answered, as a share of the range of u.
ACCEPTED = 1e-3


class Optimum(NamedTuple):
    """The best path that was found. Its arrays run from the point to the initial data."""

    cost: Float[Array, ""]
    error: Float[Array, ""]
    #: The cost's gradient in the point, which is ∇u.
    gradient: Vector
    plan: Float[Array, "nodes inputs"]
    states: Float[Array, "nodes dim"]
    #: The running cost so far, plus the initial data at the state.
    costs: Float[Array, " nodes"]


@partial(jax.jit, static_argnums=(0, 3))
def optimum(
    action: Action, point: Vector, duration: Float[Array, ""], steps: int
) -> tuple[Optimum, Bool[Array, ""]]:
    """The path of least cost, and whether the search confirmed that no other minimum is lower."""
    blurs = (_BLURS[:1] if action.is_smooth else _BLURS).astype(point.dtype)
    task = Task(point, duration, jnp.asarray(blurs[0]))
    minima, is_confirmed = search(action, task, steps // 4)
    refined = jax.vmap(lambda plan: _refined(action, task, _resampled(plan, steps), blurs))(
        minima.plans
    )
    costs = jnp.nan_to_num(refined.cost, nan=jnp.inf)
    best: Optimum = jax.tree.map(lambda each: each[costs.argmin()], refined)
    # The other minimum may be the lower one, by as much as its error allows.
    lowest = jnp.min(costs - refined.error, where=jnp.isfinite(costs), initial=jnp.inf)
    return best._replace(error=jnp.maximum(best.error, best.cost - lowest)), is_confirmed


def _refined(action: Action, task: Task, plan: Plan, blurs: np.ndarray) -> Optimum:
    """Descend with each of the `blurs` in turn, and give the result whose error is least."""
    rounding = 10 * float(np.finfo(plan.dtype).eps)
    plan += _JITTER * np.random.default_rng(0).standard_normal(plan.shape).astype(plan.dtype)

    def level(starts: Array, blur: Array) -> tuple[Array, Optimum]:
        blurred = task._replace(blur=blur)

        def cost(free: Plan) -> Array:
            states, running = action.follow(blurred, action.folded(free))
            return (running[-1] + action.final_cost(blurred, states[-1])) / action.scale

        start = starts[0]
        if len(starts) > 1:
            start = starts[jnp.nan_to_num(jax.vmap(cost)(starts), nan=jnp.inf).argmin()]
        free, value = minimise(cost, action.unfolded(start), rounding / 100, _EVALUATIONS)
        plan = action.folded(free)
        checked, momenta = _checked(action, blurred, _resampled(plan, _FINER * (len(plan) - 1)))
        stepping = jnp.abs(checked.cost - value * action.scale)
        floor = 10 * rounding * (action.scale + jnp.abs(checked.cost))
        plans = [plan]
        if len(starts) > 1:
            plans += [momenta[::_FINER] / action.momentum_units.astype(plan.dtype), plan / 10]
        return jnp.stack(plans), checked._replace(error=checked.error + stepping + floor)

    # With kinks, descent on a bare H is slow, so each level tries two more starts. One is the
    # path's own ∇u, which is the optimal plan. The other shrinks with the blur, as a momentum on a
    # kink must to keep its velocity.
    has_more = action.game is None and len(blurs) > 1
    _, levels = jax.lax.scan(level, jnp.stack([plan] * (3 if has_more else 1)), jnp.asarray(blurs))
    errors = levels.error
    if len(blurs) > 1:
        # The effect of rounding falls tenfold at each level, or faster.
        changes = jnp.abs(jnp.diff(levels.cost))
        errors += jnp.concatenate([2 * changes[:1], changes / 4])
    best = jnp.nan_to_num(errors, nan=jnp.inf).argmin()
    result: Optimum = jax.tree.map(lambda each: each[best], levels._replace(error=errors))
    return result


def _checked(action: Action, task: Task, plan: Plan) -> tuple[Optimum, Array]:
    """A plan's path, with its gap from Pontryagin's principle as the error, and ∇u along it."""

    def cost(kicks: Array) -> tuple[Array, tuple[Array, Array]]:
        states, running = action.follow(task, plan, kicks)
        return running[-1] + action.final_cost(task, states[-1]), (states, running)

    kicks = jnp.zeros((len(plan), len(task.point)), plan.dtype)
    (value, (states, running)), momenta = jax.value_and_grad(cost, has_aux=True)(kicks)

    def gap(state: Array, momentum: Array, steering: Array, elapsed: Array) -> Array:
        velocity, rate = action.rates(task, state, steering, elapsed)
        return action.energy(task, state, momentum, elapsed) - (momentum @ velocity - rate)

    times = jnp.linspace(task.duration, 0, len(plan), dtype=plan.dtype)
    error = task.duration * jnp.abs(jax.vmap(gap)(states, momenta, plan, times)).mean()
    costs = running + jax.vmap(partial(action.final_cost, task))(states)
    return Optimum(value, error, momenta[0], plan, states, costs), momenta


def _resampled(plan: Array, steps: int) -> Array:
    """The same steering, at the nodes of more steps."""
    new, old = np.linspace(0, 1, steps + 1), np.linspace(0, 1, len(plan))
    weights = np.stack([np.interp(new, old, column) for column in np.eye(len(plan))], axis=1)
    return jnp.asarray(weights.astype(plan.dtype) @ plan)
