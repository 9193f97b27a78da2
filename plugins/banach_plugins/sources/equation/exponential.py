"""A Diffrax solver for systems whose highest derivatives have constant coefficients."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias, final

import diffrax
import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.physics import Coordinate, Derivative, Input, Term, linear_parts, order, walk
from banach_plugins.sources.equation.collocation import Collocation, along
from banach_plugins.sources.equation.forms import Form
from banach_plugins.sources.equation.modes import Modes, modes_along

#: One row's stiff terms: the axes of each derivative, and its coefficient.
_StiffTerms: TypeAlias = tuple[tuple[tuple[str, ...], Term], ...]

_TAYLOR_TERMS = 12


@final
class Exponential(diffrax.AbstractAdaptiveSolver[None]):
    """Krogstad's exponential Runge–Kutta method of order four, for y' = L y + N(t, y).

    L holds the derivatives with constant coefficients. It is diagonal in Fourier's modes and in
    the eigenvectors of the bounded axes, and is integrated exactly, so it does not limit the step.

    Attributes:
        stiff: The terms of L, for each row of the state.
        modes: For each row, its modes along each bounded axis that L differentiates along.
    """

    term_structure: ClassVar[Any] = diffrax.ODETerm
    interpolation_cls: ClassVar[Any] = diffrax.LocalLinearInterpolation

    stiff: tuple[_StiffTerms, ...] = eqx.field(static=True)
    modes: list[dict[int, Modes]]

    @classmethod
    def of(cls, system: Collocation) -> "Exponential | None":
        """The solver, or None if the system's stiffest terms are not of this kind."""
        varying = [channel for channel, table in enumerate(system.inputs) if np.ptp(table) > 0]
        periodic = [line.axis.name for line in system.nodes if line.axis.periodic]
        stiff = _stiff_terms(system.form, frozenset(varying), frozenset(periodic))
        if stiff is None:
            return None
        modes = [
            {
                axis: modes_along(system.form, row, axis, line)
                for axis, line in enumerate(system.nodes)
                if not line.axis.periodic and any(line.axis.name in axes for axes, _ in terms)
            }
            for row, terms in enumerate(stiff)
        ]
        return cls(stiff, modes)

    def order(self, terms: Any) -> int:
        return 4

    def init(self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any) -> None:
        return None

    def func(self, terms: Any, t0: Any, y0: Any, args: Any) -> Any:
        return terms.vf(t0, y0, args)

    def step(
        self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any, solver_state: None, made_jump: Any
    ) -> tuple[Any, Any, dict[str, Any], None, diffrax.RESULTS]:
        """One step. `args` is the `Collocation`."""
        to_modes, to_nodes = self._transforms(args)
        spectrum = self._spectrum(args, t0, y0)
        h = (t1 - t0).astype(spectrum.dtype)

        def rest(time: Any, modal: Array) -> Array:
            return to_modes(terms.vf(time, to_nodes(modal), args)) - spectrum * modal

        decay, phi1, phi2, phi3 = _phi_functions(h * spectrum)
        half_decay, half_phi1, half_phi2, _ = _phi_functions(h * spectrum / 2)
        start, middle = to_modes(y0), (t0 + t1) / 2
        first = rest(t0, start)
        halfway = half_decay * start + h / 2 * half_phi1 * first
        second = rest(middle, halfway)
        third = rest(middle, halfway + h * half_phi2 * (second - first))
        euler = decay * start + h * phi1 * first
        fourth = rest(t1, euler + 2 * h * phi2 * (third - first))
        last_weight = h * (4 * phi3 - phi2)
        end = euler + h * (2 * phi2 - 4 * phi3) * (second + third - 2 * first)
        end = end + last_weight * (fourth - first)
        # With the rest taken at the new state in place of `fourth`, the method has order three.
        y1, error = to_nodes(end), to_nodes(last_weight * (rest(t1, end) - fourth))
        result: Any = diffrax.RESULTS.successful  # Diffrax types its results as text
        return y1, error, {"y0": y0, "y1": y1}, None, result

    def _transforms(self, system: Collocation) -> tuple[Callable[[Array], Array], ...]:
        """From a state to its modes, all rows' in one vector, and back."""
        periodic = [axis for axis, line in enumerate(system.nodes) if line.axis.periodic]
        shapes = [self._modal_shape(system, row) for row in range(len(self.modes))]

        def to_modes(state: Array) -> Array:
            rows = []
            for row, modes in zip(state, self.modes, strict=True):
                for axis, each in modes.items():
                    row = along(each.to_modes, row, axis)
                rows.append(jnp.fft.fftn(row, axes=periodic) if periodic else row)
            return jnp.concatenate([row.ravel() for row in rows])

        def to_nodes(modal: Array) -> Array:
            rows = []
            parts = jnp.split(
                modal, np.cumsum([math.prod(shape) for shape in shapes[:-1]], dtype=int)
            )
            for part, shape, modes in zip(parts, shapes, self.modes, strict=True):
                row = part.reshape(shape)
                row = jnp.fft.ifftn(row, axes=periodic).real if periodic else row
                for axis, each in modes.items():
                    row = along(each.from_modes, row, axis)
                rows.append(row)
            return jnp.stack(rows)

        return to_modes, to_nodes

    def _modal_shape(self, system: Collocation, row: int) -> list[int]:
        modes = self.modes[row]
        return [len(modes[i].eigenvalues) if i in modes else n for i, n in enumerate(system.shape)]

    def _spectrum(self, system: Collocation, time: Any, state: Array) -> Array:
        """The eigenvalues of L, in the order of `to_modes`."""
        dtype = complex if any(line.axis.periodic for line in system.nodes) else float
        rows = []
        for row, terms in enumerate(self.stiff):
            total = jnp.zeros(self._modal_shape(system, row), dtype)
            for axes, coefficient in terms:
                symbol = system.value(coefficient, time, state).ravel()[0].astype(dtype)
                for axis, line in enumerate(system.nodes):
                    if line.axis.name not in axes:
                        continue
                    if line.axis.periodic:
                        waves = (
                            2j * np.pi * np.fft.fftfreq(line.count, line.axis.length / line.count)
                        )
                        factor = jnp.asarray(waves ** axes.count(line.axis.name))
                    else:
                        factor = self.modes[row][axis].eigenvalues.astype(dtype)
                    symbol = symbol * factor.reshape(-1, *[1] * (total.ndim - axis - 1))
                total = total + symbol
            rows.append(total.ravel())
        return jnp.concatenate(rows)


def _phi_functions(z: Array) -> list[Array]:
    """φ₀ to φ₃, where φ₀ = exp z and φₖ₊₁ = (φₖ − 1/k!) / z. Near zero, by their Taylor series."""
    is_small = jnp.abs(z) < 0.5
    large = jnp.where(is_small, 1, z)
    series = jnp.zeros_like(z)
    for power in reversed(range(_TAYLOR_TERMS)):
        series = series * z + 1 / math.factorial(power + 3)
    near_zero = [1 + z * (1 / 2 + z * series), 1 / 2 + z * series, series]
    values = [jnp.exp(z)]
    for k in range(3):
        values.append(
            jnp.where(is_small, near_zero[k], (values[-1] - 1 / math.factorial(k)) / large)
        )
    return values


@lru_cache(maxsize=16)
def _stiff_terms(
    form: Form, varying: frozenset[int], periodic: frozenset[str]
) -> tuple[_StiffTerms, ...] | None:
    """Each row's terms of L, if all that remains is of lower order.

    Args:
        form: The system.
        varying: The input channels that are not constant.
        periodic: The periodic axes.
    """
    physics = form.physics
    if set(physics.time_orders) != {1} or max(map(order, form.terms)) < 2:
        return None

    def is_constant(term: Term) -> bool:
        return not any(
            isinstance(each, Coordinate) or (isinstance(each, Input) and each.channel in varying)
            for each in walk(term)
        )

    def is_diagonal(axes: tuple[str, ...], row: int) -> bool:
        """On a bounded axis, only the highest derivative is, with a condition for each order."""
        for name in set(axes) - periodic:
            axis = physics.space.index(name)
            conditions = sum((each.row, each.axis) == (row, axis) for each in form.constraints)
            if not axes.count(name) == order(form.terms[row], name, row) == conditions in (2, 4):
                return False
        return True

    stiff = []
    for row, (output, rate) in enumerate(zip(physics.outputs, form.terms, strict=True)):
        coefficients, rest = linear_parts(rate)
        own = {
            leaf: coefficient
            for leaf, coefficient in coefficients.items()
            if isinstance(leaf, Derivative) and leaf.operand == output
            if is_constant(coefficient) and is_diagonal(leaf.axes, row)
        }
        remaining = max(map(order, (rest, *(coefficients.keys() - own.keys()))))
        if remaining >= max(2, order(rate)):
            return None
        stiff.append(tuple((leaf.axes, coefficient) for leaf, coefficient in own.items()))
    return tuple(stiff)
