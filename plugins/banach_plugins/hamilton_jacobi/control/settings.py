"""The `system` of a Hamilton–Jacobi source: dynamics, the bounds of their inputs, and a cost."""

from typing import Literal, Self, final

from pydantic import model_validator

from banach import BanachError, Settings
from banach.errors import suggest, under_key
from banach.expressions import Expression
from banach.settings import Positive, Real
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.control.game import Game, InputSet
from banach_plugins.hamilton_jacobi.control.polynomials import (
    Polynomial,
    constant_in,
    polynomial_in,
    product_of,
    sum_of,
)
from banach_plugins.hamilton_jacobi.texts import Text
from banach_plugins.particles.spaces import phase_names

_MAX_INPUTS = 24
_PLAYERS = ("control", "disturbance")


@final
class Bounds(Settings):
    """The inputs of one player, each under the kind of set that it lies in."""

    box: dict[str, tuple[Real, Real]] = {}  # noqa: RUF012 (Pydantic copies it)
    """Inputs with their lower and upper bounds, as in `{turn: [-1, 1]}`."""
    ball: tuple[str, ...] = ()
    """Inputs that form a vector whose length is at most `radius`."""
    radius: Positive = 1.0
    """The radius of the ball."""
    unbounded: tuple[str, ...] = ()
    """Inputs that only the running cost limits. It must hold the square of each."""

    @model_validator(mode="after")
    def _are_ordered(self) -> Self:
        for name, (lower, upper) in self.box.items():
            if lower > upper:
                message = f"expected [lower, upper], found {[lower, upper]}"
                raise ValueError(BanachError(message, key=("box", name)))
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.box, *self.ball, *self.unbounded)


@final
class ControlSystem(Settings):
    """x′ = f(x, t, control, disturbance), where f is affine in both inputs.

    The solution u is the best total of the running cost along a path and the initial data at its
    other end. Backward in time, the path starts at x, and the initial data are its final cost.
    Forward in time, the path ends at x.
    """

    dynamics: dict[str, Text]
    """The rate of each axis, as in `{x: cos(theta), y: sin(theta), theta: turn}`."""
    control: Bounds = Bounds()
    """The inputs that you choose."""
    disturbance: Bounds = Bounds()
    """The inputs that work against the control."""
    minimiser: Literal["control", "disturbance"] = "control"
    """Who makes u small. The other makes it large. To reach a target where the initial data are
    negative, the control minimises; to avoid it, the disturbance does."""
    running_cost: Text = "0"
    """The cost for each unit of time. It may hold each input and its square, as in
    `x**2 + turn**2 / 2`."""

    def game(self, domain: Domain, *, backward: bool) -> Game:
        """What the players optimise at each instant, on a box and in one direction of time.

        Raises:
            BanachError: If the system does not suit the box, or is not affine in its inputs.
        """
        self._check_names(domain)
        with under_key("running_cost"):
            cost = self._polynomial(self.running_cost, domain)
            weights = _weights_in(cost)
        terms = {monomial: [coefficient] for monomial, coefficient in cost.items()}
        for axis, momentum in zip(
            domain.names, phase_names(domain)[domain.dimension :], strict=True
        ):
            with under_key("dynamics", axis):
                rate = self._polynomial(self.dynamics[axis], domain)
                _check_affine(rate)
            for monomial, coefficient in rate.items():
                term = product_of(coefficient, momentum if backward else f"-{momentum}")
                terms.setdefault(monomial, []).append(term)
        gains = {name: sum_of(terms.get((name,), [])) for name in self._inputs}
        sets = []
        for player in _PLAYERS:
            with under_key(player):
                sets += _sets_of(getattr(self, player), gains, weights, player == self.minimiser)
        return Game(domain, backward, sum_of(terms.get((), [])), tuple(sets))

    @property
    def _inputs(self) -> tuple[str, ...]:
        return (*self.control.names, *self.disturbance.names)

    def _polynomial(self, text: str, domain: Domain) -> Polynomial:
        Expression(text, dict.fromkeys((*domain.names, "t", *self._inputs)))
        return polynomial_in(text, self._inputs)

    def _check_names(self, domain: Domain) -> None:
        for axis in self.dynamics:
            if axis not in domain.names:
                hint = suggest(axis, domain.names, "axes")
                raise BanachError(f"no axis {axis!r}", hint=hint, key=("dynamics", axis))
        for axis in domain.names:
            if axis not in self.dynamics:
                hint = "give 0 for an axis along which nothing moves"
                raise BanachError(f"expected the rate of {axis}", hint=hint, key=("dynamics",))
        if len(self._inputs) > _MAX_INPUTS:
            raise BanachError(f"expected at most {_MAX_INPUTS} controls and disturbances")
        taken = {*phase_names(domain), "t", "pi", "e", "time", "cost"}
        for player in _PLAYERS:
            for name in getattr(self, player).names:
                if name in taken or not (name.isascii() and name.isidentifier()):
                    raise BanachError(
                        f"{name!r} cannot name an input",
                        hint=f"use letters, digits and _, and none of: {', '.join(sorted(taken))}",
                        key=(player,),
                    )
                taken.add(name)


def _check_affine(rate: Polynomial) -> None:
    for monomial in rate:
        if len(monomial) > 1:
            raise BanachError(
                f"expected a rate that is affine in the inputs, found {'*'.join(monomial)}",
                hint="make that product an input of its own",
            )


def _weights_in(cost: Polynomial) -> dict[str, float]:
    """The factor of each input's square."""
    weights = {}
    for monomial, coefficient in cost.items():
        if len(monomial) < 2:
            continue
        weight = constant_in(coefficient)
        if monomial[0] != monomial[1] or weight is None:
            raise BanachError(
                f"expected only squares of single inputs, with constant factors, found "
                f"{'*'.join(monomial)} times {coefficient[:60]}",
                hint="choose inputs in which the cost is a sum of squares",
            )
        weights[monomial[0]] = weight
    return weights


def _sets_of(
    bounds: Bounds, gains: dict[str, str], weights: dict[str, float], minimises: bool
) -> list[InputSet]:
    """One player's inputs, as balls: an interval is a ball on one axis."""
    shapes = [
        ((name,), (low + high) / 2, (high - low) / 2) for name, (low, high) in bounds.box.items()
    ]
    unbounded = [((name,), 0.0, None) for name in bounds.unbounded]
    ball = [(bounds.ball, 0.0, bounds.radius)] if bounds.ball else []
    sign = 1 if minimises else -1
    sets = []
    for names, centre, radius in (*shapes, *ball, *unbounded):
        weight, *others = {sign * weights.get(name, 0.0) for name in names}
        if others:
            raise BanachError(
                f"expected the same factor on the squares of {', '.join(names)} in the cost",
                hint="give these inputs a box instead of a ball",
            )
        if weight < 0 or (weight == 0 and radius is None):
            raise BanachError(
                f"expected a {'positive' if minimises else 'negative'} factor on {names[0]}**2 in "
                "the running cost, since its size must cost the player who chooses it",
                hint="change the running cost, or give the input bounds and no square",
            )
        sets.append(
            InputSet(names, tuple(map(gains.__getitem__, names)), centre, radius, weight, sign)
        )
    return sets
