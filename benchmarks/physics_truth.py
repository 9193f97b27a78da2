"""Quick solvers for the published problems, which share no code with Banach's loss or its source.

Those in time take inputs of shape (sample, point) and a number of times, and give
(sample, time, point).
"""

import numpy as np
from scipy.fft import dst, dstn, idst, idstn
from scipy.interpolate import CubicSpline
from scipy.signal import resample

#: Each solver works on a grid that is this many times as fine as the inputs'.
REFINEMENT = 4


def _refined(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(0, 1, REFINEMENT * (values.shape[1] - 1) + 1)
    return x, CubicSpline(x[::REFINEMENT], values, axis=1)(x)


def diffusion_reaction(sources: np.ndarray, times: int) -> np.ndarray:
    """u_t = 0.01 u_xx + 0.01 u² + g, by a sine series and an exponential midpoint rule."""
    x, g = _refined(sources)
    rates = 0.01 * (np.pi * np.arange(1, len(x) - 1)) ** 2

    def advanced(start: np.ndarray, middle: np.ndarray, time: float) -> np.ndarray:
        forcing = dst(0.01 * middle**2 + g[:, 1:-1], 1)
        return idst(
            np.exp(-rates * time) * dst(start, 1) - np.expm1(-rates * time) / rates * forcing, 1
        )

    step, frames = 1 / (times - 1), [np.zeros_like(g[:, 1:-1])]
    for _ in range(times - 1):
        frames.append(advanced(frames[-1], advanced(frames[-1], frames[-1], step / 2), step))
    return np.pad(np.stack(frames, axis=1), [(0, 0), (0, 0), (1, 1)])[..., ::REFINEMENT]


def advection(speeds: np.ndarray, times: int) -> np.ndarray:
    """u_t + a u_x = 0, u(x, 0) = sin πx, u(0, t) = sin(πt/2), along the characteristics."""
    x, a = _refined(speeds)
    solutions = []
    for travel in CubicSpline(x, 1 / a, axis=1).antiderivative()(x):
        left = travel[::REFINEMENT] - np.linspace(0, 1, times)[:, None]
        from_start = np.sin(np.pi * np.interp(left, travel, x))
        solutions.append(np.where(left > 0, from_start, np.sin(-np.pi * left / 2)))
    return np.array(solutions)


def burgers(initial: np.ndarray, times: int) -> np.ndarray:
    """u_t + u u_x = 0.01 u_xx on a circle, from data of mean zero, by Cole and Hopf's formula."""
    u = resample(initial.astype(float), REFINEMENT * initial.shape[1], axis=1)
    slopes = 2j * np.pi * np.fft.rfftfreq(u.shape[1], 1 / u.shape[1])
    integral = np.fft.irfft(np.fft.rfft(u) / np.where(slopes == 0, np.inf, slopes))
    decay = np.exp(0.01 * slopes**2 * np.linspace(0, 1, times)[:, None])
    heat = np.fft.rfft(np.exp(-integral / 0.02))[:, None] * decay
    return (-0.02 * np.fft.irfft(slopes * heat) / np.fft.irfft(heat))[..., ::REFINEMENT]


def poisson(sources: np.ndarray) -> np.ndarray:
    """−Δu = g on the unit square with u = 0 on its walls, by a sine series, as (sample, x, y)."""
    x = np.linspace(0, 1, REFINEMENT * (sources.shape[1] - 1) + 1)
    for axis in (1, 2):
        sources = CubicSpline(x[::REFINEMENT], sources, axis=axis)(x[1:-1])
    squares = (np.pi * np.arange(1, len(x) - 1)) ** 2
    inside = idstn(dstn(sources, 1, axes=(1, 2)) / np.add.outer(squares, squares), 1, axes=(1, 2))
    return np.pad(inside, [(0, 0), (1, 1), (1, 1)])[:, ::REFINEMENT, ::REFINEMENT]
