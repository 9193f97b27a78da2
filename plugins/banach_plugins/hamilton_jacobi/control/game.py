"""The choice that a control system's players make at each instant, solved in closed form."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, final

from banach.expressions import Expression
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.control.polynomials import product_of, sum_of
from banach_plugins.hamilton_jacobi.texts import MAX_LENGTH
from banach_plugins.particles.spaces import phase_names

if TYPE_CHECKING:
    from banach.geometry import Floats


@final
@dataclass(frozen=True)
class InputSet:
    """Inputs a in one ball, whose player minimises sign × g·a + weight × |a|².

    Attributes:
        names: The inputs. One alone lies in an interval.
        gains: The expression g of each, in the state, the momenta and the time.
        centre: Each coordinate of the ball's centre.
        radius: The ball's radius, or None if there is no bound.
        weight: It is not negative.
        sign: 1 for the player who minimises u, and −1 for the other.
    """

    names: tuple[str, ...]
    gains: tuple[str, ...]
    centre: float
    radius: float | None
    weight: float
    sign: int

    def best_value(self) -> str:
        """The text of what these inputs add to the game's rate when they are chosen best."""
        gains = [product_of(str(self.sign), gain) for gain in self.gains]
        # About the centre, the slope is g + 2 × weight × centre.
        slopes = [sum_of([gain, _number(2 * self.weight * self.centre)]) for gain in gains]
        terms = [product_of(_number(self.centre), gain) for gain in gains]
        terms.append(_number(self.weight * self.centre**2 * len(gains)))
        length = f"abs({slopes[0]})" if len(slopes) == 1 else f"norm({', '.join(slopes)})"
        if self.weight == 0:
            terms.append(product_of(_number(-(self.radius or 0)), length))
        else:
            terms += [f"-({slope})**2/{_number(4 * self.weight)}" for slope in slopes]
            if self.radius is not None:
                excess = f"max({length} - {_number(2 * self.weight * self.radius)}, 0)"
                terms.append(f"{excess}**2/{_number(4 * self.weight)}")
        return product_of(str(self.sign), sum_of(terms))

    def best_inputs(self, gains: "Floats") -> "Floats":
        """The best inputs for values of the gains, both of shape (input, ...).

        Where all are equally good, this is a point of the ball's edge, so that a path which must
        turn one way or the other does.
        """
        import numpy as np

        slopes = self.sign * gains + 2 * self.weight * self.centre
        length = np.linalg.norm(slopes, axis=0)
        direction = np.where(
            length > 0, -slopes / np.where(length > 0, length, 1), len(gains) ** -0.5
        )
        reach = np.inf if self.radius is None else self.radius
        distance = np.minimum(length / (2 * self.weight), reach) if self.weight else reach
        return np.asarray(self.centre + distance * direction)


@final
@dataclass(frozen=True)
class Game:
    """The rate ±p·f + L that one player minimises and the other maximises.

    The sign is + backward in time. No term holds both players' inputs, so it does not matter who
    chooses first.

    Attributes:
        domain: The box of states.
        backward: The direction of time.
        drift: The text of the terms that hold no input.
        sets: The inputs.
    """

    domain: Domain
    backward: bool
    drift: str
    sets: tuple[InputSet, ...]

    @property
    def hamiltonian(self) -> str:
        """The text of H in u_t + H = 0."""
        rate = sum_of([self.drift, *(each.best_value() for each in self.sets)])
        return rate if self.backward else product_of("-1", rate)

    def best_inputs(self, q: "Floats", p: "Floats", clock: Any) -> "dict[str, Floats]":
        """Each optimal input by name, at states q with gradients p, both of shape (axis, ...)."""
        import numpy as np

        values = {"t": clock} | dict(zip(phase_names(self.domain), (*q, *p), strict=True))
        inputs: dict[str, Any] = {}
        for each in self.sets:
            gains = [
                np.zeros(q.shape[1:])
                + Expression(gain, values, max_length=MAX_LENGTH).evaluate(values, np)
                for gain in each.gains
            ]
            inputs.update(zip(each.names, each.best_inputs(np.stack(gains)), strict=True))
        return inputs


def _number(value: float) -> str:
    return "0" if value == 0 else repr(value)
