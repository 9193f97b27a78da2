"""Forced incompressible flow in two dimensions, in terms of its vorticity."""

from typing import final

import equinox as eqx
import exponax
import jax
import jax.numpy as jnp

from banach_plugins.sources.evolution.integration import Equation, Stepper, highest_mode


@final
class Vorticity(Equation):
    """ω_t + u·∇ω = νΔω − drag × ω + f, where ω = ∂v/∂x − ∂u/∂y and f is one plane wave.

    Attributes:
        viscosity: ν.
        drag: The rate of a linear damping.
        wave: The number of the forcing's periods along each axis.
        cosine: The amplitude of the forcing's cosine.
        sine: The amplitude of its sine.
    """

    viscosity: float
    drag: float
    wave: tuple[int, int] = eqx.field(static=True)
    cosine: float
    sine: float
    courant = 2.8  # the limit of fourth-order steps, which only the shortest waves come near

    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        points = shape[0]
        derivative = exponax.spectral.build_derivative_operator(2, self.length, points)
        linear = self.viscosity * exponax.spectral.build_laplace_operator(derivative) - self.drag
        x, y = exponax.make_grid(2, 2 * jnp.pi, points)
        phase = self.wave[0] * x + self.wave[1] * y
        forcing = self.cosine * jnp.cos(phase) + self.sine * jnp.sin(phase)
        convection = _Convection.of(points, self.length, exponax.fft(forcing[None]))
        stepper: Stepper = exponax.etdrk.ETDRK4(step, linear, convection)
        return stepper

    def rate(self, state: jax.Array) -> jax.Array:
        convection = _Convection.of(state.shape[-1], self.length, jnp.zeros(()))
        speed = jnp.abs(convection.velocity(exponax.fft(state))).sum(axis=0).max()
        return speed * self.highest_wavenumber(state)


@final
class _Convection(eqx.Module):
    """f − u·∇ω in frequency, as u·∇ω = ∂x∂y (v² − u²) + (∂x² − ∂y²)(uv) (Basdevant, 1983).

    This takes four FFTs. exponax's own term takes five, and its vorticity has the opposite sign.
    """

    to_velocity: jax.Array
    from_products: jax.Array
    forcing: jax.Array

    @classmethod
    def of(cls, points: int, length: float, forcing: jax.Array) -> "_Convection":
        modes = exponax.spectral.build_wavenumbers(2, points)
        kept = jnp.abs(modes).max(axis=0) <= highest_mode(points)
        kx, ky = 2 * jnp.pi / length * modes
        squared = jnp.maximum(kx**2 + ky**2, (2 * jnp.pi / length) ** 2)
        return cls(
            to_velocity=kept * jnp.stack([ky, -kx]) / squared,
            from_products=kept * jnp.stack([kx * ky, kx**2 - ky**2]),
            forcing=forcing,
        )

    def velocity(self, spectrum: jax.Array) -> jax.Array:
        """The velocity, of shape (2, *shape), from the vorticity's FFT."""
        points = spectrum.shape[1]
        return jnp.fft.irfft2(1j * self.to_velocity * spectrum, (points, points))

    def __call__(self, spectrum: jax.Array) -> jax.Array:
        u, v = self.velocity(spectrum)
        terms = self.from_products * jnp.fft.rfft2(jnp.stack([v * v - u * u, u * v]))
        return terms[:1] + terms[1:] + self.forcing
