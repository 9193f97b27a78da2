"""Random initial data."""

import numpy as np

from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric

_POINTS_PER_WAVE = 10


def draw_field(
    domain: Domain, rng: np.random.Generator, *, modes: int, regularity: float, amplitude: float
) -> Trigonometric:
    """A trigonometric polynomial with Gaussian coefficients and mean zero.

    Args:
        domain: The periodic box.
        rng: The source of the coefficients.
        modes: The highest wavenumber on each axis.
        regularity: Coefficients fall as (1 + |k|²)^−(regularity/2 + dimension/4).
        amplitude: The largest slope or curvature of the result.
    """
    shape = (2 * modes + 1,) * domain.dimension
    squares = np.sum((np.indices(shape) - modes) ** 2, axis=0)
    # Measured from the first wavenumber, no regularity makes every coefficient underflow.
    decay = ((1 + np.maximum(squares, 1)) / 2) ** -(regularity / 2 + domain.dimension / 4)
    gaussian = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    drawn = np.where(squares > 0, decay * gaussian, 0)
    coefficients = drawn + np.flip(drawn).conj()
    return Trigonometric(coefficients * amplitude / _steepness(Trigonometric(coefficients), domain))


def _steepness(field: Trigonometric, domain: Domain) -> float:
    """The largest first derivative, or eigenvalue of the Hessian."""
    count = _POINTS_PER_WAVE * field.degree
    lines = [np.arange(count) / count] * domain.dimension
    lengths = [axis.length for axis in domain.axes]
    hessians = np.empty((count,) * len(lines) + (len(lines), len(lines)))
    steepest = 0.0
    for row, length in enumerate(lengths):
        slope = field.derivative(row)
        steepest = max(steepest, np.abs(slope.on_lines(lines)).max() / length)
        # The lower triangle is all that `eigvalsh` reads.
        for column in range(row + 1):
            curvature = slope.derivative(column).on_lines(lines)
            hessians[..., row, column] = curvature / (length * lengths[column])
    return float(max(steepest, np.abs(np.linalg.eigvalsh(hessians)).max()))
