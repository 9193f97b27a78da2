"""Characteristics in the unit box, for time from 0 to 1, integrated by SciPy.

A position s is a fraction of the box, and its momentum is r = ∂u/∂s. With K(s, r) = time × H, the
equations are s′ = ∂K/∂r, r′ = −∂K/∂s and z′ = r·s′ − K. A state has shape (2 × dimension + 1,
count): s, then r, then z.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import DOP853

from banach import BanachError
from banach.geometry import Floats
from banach.spaces import Domain

#: H from positions, momenta and the library that its functions come from.
Energy = Callable[[Any, Any, ModuleType], Any]

#: Particles are moved in batches of these sizes only, so that few programs are compiled.
_BATCH_SIZES = (256, 1024, 4096)
_MAX_STEPS = 4096


@final
class System:
    """The characteristic equations of one Hamiltonian, on one box, for one time."""

    def __init__(self, energy: Energy, domain: Domain, time: float) -> None:
        self.dimension = domain.dimension
        self._energy = energy
        self._lower = np.array([[axis.lower] for axis in domain.axes], float)
        self._lengths = np.array([[axis.length] for axis in domain.axes], float)
        self._time = time
        self._compiled_rates = jax.jit(self._traced_rates)

    def action_rate(self, s: Floats, r: Floats) -> Floats:
        """K at positions and momenta of shape (dimension, count). One momentum serves for all."""
        with np.errstate(all="ignore"), jax.enable_x64(True):
            return np.broadcast_to(np.asarray(self._scaled_energy(s, r, np), float), s.shape[1:])

    def advance(self, start: Floats, duration: float, tolerance: float) -> tuple[Floats, int]:
        """The state after `duration`, and the most steps that any particle needed.

        Raises:
            BanachError: If the particles cannot be followed.
        """
        ends, most_steps = [], 0
        with jax.enable_x64(True), np.errstate(all="ignore"):
            for first in range(0, start.shape[1], _BATCH_SIZES[-1]):
                batch = start[:, first : first + _BATCH_SIZES[-1]]
                end, steps = self._advance_batch(batch, duration, tolerance)
                ends.append(end)
                most_steps = max(most_steps, steps)
        return np.hstack(ends), most_steps

    def _advance_batch(
        self, start: Floats, duration: float, tolerance: float
    ) -> tuple[Floats, int]:
        count = start.shape[1]
        size = next(size for size in _BATCH_SIZES if size >= count)
        padded = np.pad(start, [(0, 0), (0, size - count)], mode="edge")

        def rates(time: float, change: Any) -> Any:
            padded[:, :count] = start + change.reshape(start.shape)
            return np.asarray(self._compiled_rates(padded))[:, :count].flatten()

        no_change = np.zeros(start.size)
        first_rates = rates(0, no_change).reshape(start.shape)
        if not np.isfinite(first_rates).all():
            raise _cannot_follow()
        # Momenta and values are both in the units of u.
        scales = np.ones(start.shape)
        momenta = start[self.dimension : -1]
        size_of_u = max(np.abs(momenta).max(), np.abs(first_rates[self.dimension :]).max())
        scales[self.dimension :] = size_of_u or 1
        absolute: Any = tolerance * scales.ravel()
        solver = DOP853(
            rates,
            0,
            no_change,
            duration,
            first_step=min(duration, 1 / 4),
            rtol=max(tolerance, 100 * np.finfo(float).eps),
            atol=absolute,
        )
        steps = 0
        while solver.status == "running" and steps < _MAX_STEPS:
            solver.step()
            steps += 1
        if solver.status != "finished" or not np.isfinite(solver.y).all():
            raise _cannot_follow()
        return start + solver.y.reshape(start.shape), steps

    def _scaled_energy(self, s: Any, r: Any, library: ModuleType) -> Any:
        q = self._lower + self._lengths * s
        return self._time * self._energy(q, r / self._lengths, library)

    def _traced_rates(self, state: jax.Array) -> jax.Array:
        def scaled_energy(s: jax.Array, r: jax.Array) -> jax.Array:
            return jnp.add(jnp.zeros_like(s[0]), self._scaled_energy(s, r, jnp))

        s, r = jnp.split(state[:-1], 2)
        value, pull_back = jax.vjp(scaled_energy, s, r)
        by_s, by_r = pull_back(jnp.ones_like(value))
        return jnp.vstack([by_r, -by_s, sum(r * by_r) - value])


def _cannot_follow() -> BanachError:
    return BanachError(
        f"the reference solution's characteristics could not be followed in {_MAX_STEPS} steps",
        hint="H must be smooth and finite at these momenta; try an earlier time or smaller data",
    )
