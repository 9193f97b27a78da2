"""Seeks the lowest of a point's locally optimal paths, on a coarse plan.

A round sends a path towards each of many far ends, and lets it descend from there. The ends differ
from the best one so far in one coordinate, in those of a landmark, or in all. A climb is a series
of rounds, until one finds nothing lower. If the first round shows more than one minimum, three
climbs start from different places, and two of them must reach the lowest.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from banach_plugins.hamilton_jacobi.points.action import Action, Plan, Task, Vector
from banach_plugins.hamilton_jacobi.points.descent import minimise

_CLIMBS = 3
_REDRAWS, _WHOLE_DRAWS = 3, 12
#: The most evaluations on the way to an end, and in the descent from it.
_LIMITS = np.array([25, 150], np.int32)
#: Costs that differ by less than this share of the range of u count as the same minimum.
_SAME_COST = 1e-4
#: Ends that differ by more than this share of the box belong to different minima.
_APART = 0.02


class Minima(NamedTuple):
    """Locally optimal paths, with their costs and their far ends as fractions of the box."""

    plans: Float[Array, "*path nodes inputs"]
    costs: Float[Array, " *path"]
    ends: Float[Array, "*path dim"]


class _State(NamedTuple):
    #: The lowest minimum, and the lowest that ends elsewhere.
    kept: Minima
    #: The far end that this round varies.
    base: Vector
    #: The lowest cost of each climb.
    reached: Float[Array, " climb"]
    climb: Int[Array, ""]
    rounds: Int[Array, ""]


def search(action: Action, task: Task, steps: int) -> tuple[Minima, Bool[Array, ""]]:
    """The two lowest minima, and whether the search confirmed the first as the lowest of all."""
    dimension, dtype = len(task.point), task.point.dtype
    same = _SAME_COST * action.scale
    most_rounds = _CLIMBS * (2 * dimension + 4)

    def goes_on(state: _State) -> Array:
        return (state.climb < _CLIMBS) & (state.rounds < most_rounds)

    def one_round(state: _State) -> _State:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(0), state.rounds), 3)
        targets = _targets(action, state.base, keys[0])
        guesses = 0.02 * jax.random.normal(keys[1], (len(targets), steps + 1, action.width), dtype)
        found = jax.vmap(lambda *each: _descend(action, task, *each))(targets, guesses)
        best = found.costs.argmin()
        has_improved = found.costs[best] < state.reached[state.climb] - same
        reached = state.reached.at[state.climb].min(found.costs[best])
        is_only = (state.rounds == 0) & (found.costs.max() < found.costs[best] + same)
        return _State(
            _lowest_two(jax.tree.map(lambda *each: jnp.concatenate(each), state.kept, found)),
            jnp.where(
                has_improved, found.ends[best], jax.random.uniform(keys[2], (dimension,), dtype)
            ),
            jnp.where(is_only, found.costs[best], reached),
            jnp.where(is_only, _CLIMBS, state.climb + jnp.where(has_improved, 0, 1)),
            state.rounds + 1,
        )

    nothing = Minima(
        jnp.zeros((2, steps + 1, action.width), dtype),
        jnp.full(2, jnp.inf, dtype),
        jnp.zeros((2, dimension), dtype),
    )
    unreached = jnp.full(_CLIMBS, jnp.inf, dtype)
    first = _State(nothing, _fractions(action, task.point), unreached, jnp.int32(0), jnp.int32(0))
    last = jax.lax.while_loop(goes_on, one_round, first)
    agreeing = jnp.sum(last.reached < last.kept.costs[0] + same)
    return last.kept, (last.climb == _CLIMBS) & (agreeing >= 2)


def _targets(action: Action, base: Vector, key: Array) -> Float[Array, "path dim"]:
    """The far ends of one round, as fractions of the box."""
    dimension, dtype = len(base), base.dtype
    one, whole = jax.random.split(key)
    # Each coordinate is drawn once from each third of its interval.
    thirds = jnp.arange(_REDRAWS, dtype=dtype)[:, None, None]
    drawn = (thirds + jax.random.uniform(one, (_REDRAWS, 1, dimension), dtype)) / _REDRAWS
    landmarks = action.landmarks.astype(dtype)
    return jnp.concatenate(
        [
            base[None],
            jnp.where(np.eye(dimension, dtype=bool), drawn, base).reshape(-1, dimension),
            jnp.where(np.isnan(landmarks), base, np.nan_to_num(landmarks)),
            jax.random.uniform(whole, (_WHOLE_DRAWS, dimension), dtype),
        ]
    )


def _descend(action: Action, task: Task, target: Vector, guess: Plan) -> Minima:
    """Steer a path to a far end, and then let it go to the nearest minimum."""

    def phase(plan: Plan, settings: tuple[Array, Array]) -> tuple[Plan, Array]:
        is_free, limit = settings

        def cost(free: Plan) -> Array:
            states, running = action.follow(task, action.folded(free))
            own = (running[-1] + action.final_cost(task, states[-1])) / action.scale
            return jnp.where(is_free, own, jnp.sum((_fractions(action, states[-1]) - target) ** 2))

        free, value = minimise(cost, action.unfolded(plan), 1e-10, limit)
        return action.folded(free), value

    plan, costs = jax.lax.scan(phase, guess, (jnp.array([False, True]), jnp.asarray(_LIMITS)))
    end = _fractions(action, action.follow(task, plan)[0][-1])
    return Minima(plan, costs[-1] * action.scale, end)


def _lowest_two(minima: Minima) -> Minima:
    first = minima.costs.argmin()
    is_apart = jnp.abs(minima.ends - minima.ends[first]).max(axis=1) > _APART
    others = jnp.where(is_apart, minima.costs, jnp.inf)
    second = jnp.where(others.min() < jnp.inf, others.argmin(), first)
    return Minima(*(each[jnp.stack([first, second])] for each in minima))


def _fractions(action: Action, state: Vector) -> Vector:
    axes = action.equation.domain.axes
    lower, length = np.array([(axis.lower, axis.length) for axis in axes], state.dtype).T
    return jnp.asarray((state - lower) / length)
