"""The equations for which exponax has a stepper, each with the rate that limits its steps."""

from typing import final

import equinox as eqx
import exponax
import jax
import jax.numpy as jnp

from banach_plugins.sources.evolution.integration import Equation, Stepper


@final
class Burgers(Equation):
    """u_t + u u_x = viscosity × u_xx."""

    viscosity: float
    courant = 1.0

    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        stepper: Stepper = exponax.stepper.Burgers(
            1, self.length, shape[0], step, diffusivity=self.viscosity, conservative=True, order=4
        )
        return stepper

    def rate(self, state: jax.Array) -> jax.Array:
        return jnp.abs(state).max() * self.highest_wavenumber(state)


@final
class KortewegDeVries(Equation):
    """u_t + 6 u u_x + u_xxx = 0."""

    courant = 2.0

    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        # exponax's own stepper drops the imaginary part of its coefficients, which leaves it of
        # first order under dispersion. Its steppers for the two terms alone have no such fault.
        dispersion = exponax.stepper.Dispersion(
            1, self.length, shape[0], step / 2, dispersivity=-1.0
        )
        convection = exponax.stepper.Burgers(
            1,
            self.length,
            shape[0],
            step,
            diffusivity=0.0,
            convection_scale=6.0,
            conservative=True,
            order=4,
        )
        return _InTurn((dispersion, convection, dispersion))

    def rate(self, state: jax.Array) -> jax.Array:
        # Split steps resonate with any wave that turns once in a step.
        wavenumber = self.highest_wavenumber(state)
        return 6 * jnp.abs(state).max() * wavenumber + wavenumber**3


@final
class _InTurn(eqx.Module):
    """One step of each stepper in turn, as in Strang's splitting."""

    steppers: tuple[Stepper, ...]

    def step_fourier(self, u_hat: jax.Array) -> jax.Array:
        for stepper in self.steppers:
            u_hat = stepper.step_fourier(u_hat)
        return u_hat


@final
class KuramotoSivashinsky(Equation):
    """u_t + u u_x + u_xx + u_xxxx = 0 on one axis, and u_t + |∇u|²/2 + Δu + Δ²u = 0 on two.

    On two axes the mean, which would fall without end, is kept constant.
    """

    courant = 1.0

    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        stepper: Stepper
        if len(shape) == 1:
            stepper = exponax.stepper.KuramotoSivashinskyConservative(
                1, self.length, shape[0], step, order=4
            )
        else:
            stepper = _plane_stepper(self.length, shape[0], step)
        return stepper

    def rate(self, state: jax.Array) -> jax.Array:
        velocity = state if state.ndim == 2 else exponax.derivative(state, self.length)
        # The growth of small waves sets a pace too, before there is any speed.
        return 1 + jnp.abs(velocity).sum(axis=0).max() * self.highest_wavenumber(state)


def _plane_stepper(length: float, points: int, step: jax.Array) -> Stepper:
    derivative = exponax.spectral.build_derivative_operator(2, length, points)
    laplacian = exponax.spectral.build_laplace_operator(derivative)
    gradient_norm = exponax.nonlin_fun.GradientNormNonlinearFun(
        2, points, derivative_operator=derivative, dealiasing_fraction=2 / 3
    )
    # exponax's own stepper has u_xxxx + u_yyyy for Δ²u, which depends on the axes' directions.
    stepper: Stepper = exponax.etdrk.ETDRK4(step, -laplacian - laplacian**2, gradient_norm)
    return stepper


@final
class GrayScott(Equation):
    """u_t = D_u Δu − uv² + feed (1 − u), and v_t = D_v Δv + uv² − (feed + kill) v."""

    diffusivities: tuple[float, float]
    feed: float
    kill: float
    courant = 1.0

    def stepper(self, shape: tuple[int, ...], step: jax.Array) -> Stepper:
        stepper: Stepper = exponax.stepper.reaction.GrayScott(
            len(shape),
            self.length,
            shape[0],
            step,
            diffusivity_1=self.diffusivities[0],
            diffusivity_2=self.diffusivities[1],
            feed_rate=self.feed,
            kill_rate=self.kill,
            dealiasing_fraction=2 / 3,
            order=4,
        )
        return stepper

    def rate(self, state: jax.Array) -> jax.Array:
        u, v = state
        return jnp.max(v**2 + 2 * jnp.abs(u * v)) + self.feed + self.kill
