"""Settings of the measures that are no series in the fixed basis: Gaussian fields, and numbers."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le
from pydantic import Tag

from banach import BanachError
from banach.errors import under_key
from banach.expressions import Expression
from banach.settings import ONE_OR_LIST, NonNegative, Positive, Real
from banach.spaces import Domain
from banach_plugins.measures.settings import InputMeasure

if TYPE_CHECKING:
    import numpy as np

    from banach_plugins.measures.random_fields import GridFunction

_DEFAULT_LENGTH = 0.2
#: By the number of axes, the shortest correlation length that the series holds, as a share of one.
_LEAST_LENGTH = {1: 0.003, 2: 0.01, 3: 0.07}


class _GaussianField(InputMeasure):
    """A Gaussian random function g, or a function of one."""

    formula: str = "g"
    """What is made of the draw `g`, with its extremes `g_min` and `g_max` and the axes: `exp(g)`,
    `0.5 + 0.1*g` or `g - g_min + 1`."""
    threshold: tuple[Real, Real] | None = None
    """Two values that replace it: the first where it is negative, and the second elsewhere."""

    @abstractmethod
    def gaussian(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        """Draw g."""

    def check_domain(self, domain: Domain) -> None:
        super().check_domain(domain)
        with under_key("formula"):
            self._formula(domain)

    def draw(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        from banach_plugins.measures.random_fields import thresholded, transformed

        function = self.gaussian(rng, domain)
        if self.formula != "g":
            function = transformed(function, self._formula(domain), domain)
        return thresholded(function, *self.threshold) if self.threshold else function

    def _formula(self, domain: Domain) -> Expression:
        return Expression(self.formula.replace("^", "**"), ("g", "g_min", "g_max", *domain.names))


@final
class GaussianProcess(_GaussianField):
    """A stationary Gaussian process, with mean zero and variance one.

    Its kernel is exp(−r² / 2 length²), or with a `smoothness` Matérn's. On a periodic axis, the
    kernel is wrapped round.
    """

    kind = "gaussian-process"

    length: (
        Annotated[
            Annotated[Positive, Tag("<one>")] | Annotated[tuple[Positive, ...], Tag("<list>")],
            ONE_OR_LIST,
        ]
        | None
    ) = None
    """The correlation length in the axes' units, or one for each. By default a fifth of each."""
    smoothness: Annotated[Real, Ge(0.5), Le(100)] | None = None
    """The ν of a Matérn kernel, such as 1.5 or 2.5. A lower one gives rougher functions."""

    def check_domain(self, domain: Domain) -> None:
        super().check_domain(domain)
        lengths = self._lengths(domain)
        if len(lengths) != domain.dimension:
            message = f"expected one number, or one for each of {', '.join(domain.names)}"
            raise BanachError(message, key=("length",))
        for axis, length in zip(domain.axes, lengths, strict=True):
            least = _LEAST_LENGTH[domain.dimension] * axis.length
            if length < least:
                message = f"expected at least {least:.3g} along {axis.name}, found {length:g}"
                raise BanachError(message, hint="it is in the axis's units", key=("length",))

    def gaussian(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        from banach_plugins.measures.random_fields import gaussian_process

        return gaussian_process(rng, domain, self._lengths(domain), self.smoothness)

    def _lengths(self, domain: Domain) -> tuple[float, ...]:
        if isinstance(self.length, tuple):
            return self.length
        return tuple(self.length or _DEFAULT_LENGTH * axis.length for axis in domain.axes)


@final
class GaussianSeries(_GaussianField):
    """The Gaussian measure N(0, (−Δ + shift)^−power) on the unit box, with its mean taken out.

    It is a series in the Laplacian's eigenfunctions, which have zero slope at the ends of a bounded
    axis. The Burgers and Darcy benchmarks draw their inputs so. Scale it with `formula`.
    """

    kind = "gaussian-series"

    shift: NonNegative = 9.0
    """A larger one gives shorter features."""
    power: Annotated[Positive, Le(16)] = 2.0
    """A larger one gives smoother functions."""

    def gaussian(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        from banach_plugins.measures.random_fields import laplacian_series

        return laplacian_series(rng, domain, self.shift, self.power)


@final
class Uniform(InputMeasure):
    """One number for each sample, such as a viscosity. As a function, it is constant."""

    kind = "uniform"

    range: tuple[Real, Real] = (0.0, 1.0)
    """The least and the greatest value."""
    logarithmic: bool = False
    """Whether it is the logarithm that is uniform."""

    def check_domain(self, domain: Domain) -> None:
        lower, upper = self.range
        if lower > upper or (self.logarithmic and lower <= 0):
            least = "0 < lower" if self.logarithmic else "lower"
            raise BanachError(f"expected [lower, upper] with {least} ≤ upper", key=("range",))

    def draw(self, rng: np.random.Generator, domain: Domain) -> GridFunction:
        from banach_plugins.measures.random_fields import constant

        if self.logarithmic:
            lower, upper = self.range
            return constant(math.exp(rng.uniform(math.log(lower), math.log(upper))))
        return constant(rng.uniform(*self.range))
