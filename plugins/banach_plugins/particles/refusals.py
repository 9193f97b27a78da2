"""Refusals of particles from which a decoder cannot rebuild the solution."""

from typing import TypeVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Sampled, refuse_if
from banach_plugins.particles.sheet import Sheet

_T = TypeVar("_T")


def untorn(sheet: Sheet) -> Sheet:
    """The sheet, refused if neighbouring particles have parted abruptly."""
    return refuse_if(
        sheet,
        sheet.is_torn(),
        "neighbouring characteristics have parted too abruptly to interpolate between them",
        hint="raise encoder.points; the Hamiltonian must be smooth, and a rough or noisy input "
        "needs a lower encoder.modes",
    )


def single_valued(particles: Sampled) -> Sheet:
    """The particles' sheet, refused unless it is the graph of a smooth function."""
    sheet = Sheet.of(particles)
    sheet = refuse_if(
        sheet,
        sheet.is_crossed(),
        "characteristics have crossed, or are about to, so moving least squares does not apply",
        hint="use the 'viscosity' decoder, which is right past a caustic; if noise in the "
        "input is the cause, lower encoder.modes",
    )
    return untorn(sheet)


def refuse_if_coarse(value: _T, sheet: Sheet, errors: Float[Array, "..."], max_error: float) -> _T:
    """`value`, unless one of the estimated `errors` exceeds `max_error` of the range of u."""
    highest, lowest = sheet.value.max(), sheet.value.min()
    rounding = 100 * float(np.finfo(errors.dtype).eps) * jnp.maximum(highest, -lowest)
    return refuse_if(
        value,
        errors.max() > max_error * (highest - lowest) + rounding,
        "the particles are too far apart for the solution's finest detail: the error between "
        f"them may exceed {100 * max_error:g}% of its range",
        hint="raise encoder.points, or decoder.max_error to accept a larger error",
    )
