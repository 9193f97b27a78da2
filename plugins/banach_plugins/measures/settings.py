"""The role of a measure, and the measures that draw a series in one fixed basis."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Gt, Le

from banach import BanachError, Component, Size
from banach.settings import Positive, Real
from banach.spaces import Domain

if TYPE_CHECKING:
    import numpy as np

    from banach.geometry import Floats
    from banach_plugins.measures.random_fields import GridFunction


class InputMeasure(Component):
    """A probability law for one channel of the inputs."""

    role = "measure"

    def check_domain(self, domain: Domain) -> None:
        """Raise a `BanachError` if it cannot draw functions on this domain."""
        if not domain.axes:
            hint = "give it a measure such as {kind: uniform, range: [0.1, 1]}"
            raise BanachError(f"'{self.kind}' draws functions, but this is a scalar", hint=hint)

    @abstractmethod
    def draw(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        """Draw a function, which takes the positions along each axis and gives a grid of values."""


class Measure(InputMeasure):
    """A probability law for input functions Σ c_j e_j, given by the law of their coefficients.

    The e_j are products of cosines and sines, in order of rising frequency. Each has mean zero and
    norm one.
    """

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of coefficients."""

    def check(self, resolution: int, dimension: int) -> None:
        """Raise a `BanachError` if a grid would confuse some terms with others."""
        least = math.ceil((self.size + 1) ** (1 / dimension)) + 2
        if resolution < least:
            message = f"expected at least {least}, to tell the inputs' {self.size} terms apart"
            raise BanachError(message, key=("resolution",))

    @abstractmethod
    def coefficients(self, rng: np.random.Generator) -> Floats:
        """Draw one function's coefficients, of shape (size,)."""

    def draw(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        from banach_plugins.measures.series import as_function

        return as_function(self.coefficients(rng), domain)


@final
class Hypercube(Measure):
    """The infinite-dimensional cube: c_j = amplitude × j^−decay × y_j, with y_j ~ U(0, 1).

    Lanthaler and Stuart prove the curse of parametric complexity on such cubes. A `decay` near 1
    gives rough inputs that are hard to learn from, and one of 3 or more gives smooth ones.
    """

    kind = "hypercube"

    decay: Annotated[Real, Gt(1), Le(8)] = 1.5
    """The exponent α. The smaller it is, the more coordinates matter."""
    amplitude: Positive = 1.0
    """The length of the cube's longest side."""
    terms: Annotated[Size, Le(1023)] = 31
    """Where the series is cut."""

    @property
    def size(self) -> int:
        return self.terms

    def sides(self) -> Floats:
        """The length of each side of the cube, of shape (terms,)."""
        import numpy as np

        return self.amplitude * np.arange(1.0, self.terms + 1) ** -self.decay

    def coefficients(self, rng: np.random.Generator) -> Floats:
        return self.sides() * rng.random(self.terms)


@final
class Manifold(Measure):
    """A cube of a chosen dimension, gently bent so that it spans many more directions.

    A uniform point of the cube is mapped smoothly to three times as many coefficients. Use it to
    see how the error's rate depends on the inputs' intrinsic dimension.
    """

    kind = "manifold"

    dimension: Annotated[Size, Le(32)] = 4
    """The intrinsic dimension d₀."""
    amplitude: Positive = 0.5
    """The functions' typical norm."""

    @property
    def size(self) -> int:
        return 3 * self.dimension

    def coefficients(self, rng: np.random.Generator) -> Floats:
        from banach_plugins.measures.series import on_manifold

        return self.amplitude * on_manifold(rng.random(self.dimension) - 0.5)
