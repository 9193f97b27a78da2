from typing import NamedTuple

import numpy as np

from banach import Grid
from banach.geometry import Floats, axis_fractions
from banach_plugins.sources.ecg.settings import Ecg

# The P, Q, R, S and T waves, in radians of the cardiac cycle.
_PHASES = np.radians([-60, -15, 0, 15, 90])
_WIDTHS = np.array([0.25, 0.1, 0.1, 0.1, 0.4])
_HEIGHTS = np.array([1.2, -5, 30, -7.5, 0.75]) * _WIDTHS**2
_NOISE_HERTZ = 1, 100


class _Heart(NamedTuple):
    """Rates are in beats per minute, and breathing in hertz."""

    rate: float
    deviation: float
    limits: tuple[float, float]
    breathing: float


_MOTHER = _Heart(80, 20, (55, 120), 0.25)
_FETUS = _Heart(135, 25, (100, 190), 0.9)


def draw_subject(settings: Ecg, rng: np.random.Generator, grid: Grid) -> tuple[Floats, Floats]:
    duration = grid.domain.axes[0].length
    times = duration * axis_fractions(*grid.axes[0])
    mother = _beats(_MOTHER, rng, times, duration)
    fetus = _beats(_FETUS, rng, times, duration) * 10 ** (rng.normal(settings.fetal_power, 2) / 20)
    signal_to_noise = rng.uniform(min(settings.signal_to_noise), max(settings.signal_to_noise))
    noise = _noise(rng, grid) * 10 ** (-signal_to_noise / 20)
    return (mother + fetus + noise)[None], np.stack([mother, fetus])


def _beats(heart: _Heart, rng: np.random.Generator, times: Floats, duration: float) -> Floats:
    """One heart's signal, with a mean square near one."""
    period = 60 / np.clip(rng.normal(heart.rate, heart.deviation), *heart.limits)
    intervals = period * rng.normal(1, 0.03, int(1.2 * duration / period) + 4)
    beats = np.cumsum(intervals) - intervals[0] - period * rng.random()
    heights, widths = np.array([_HEIGHTS, _WIDTHS]) * rng.uniform(0.8, 1.2, (2, len(_PHASES)))

    def waveform(phase: Floats) -> Floats:
        offsets = (phase[:, None] - _PHASES + np.pi) % (2 * np.pi) - np.pi
        return np.asarray(np.exp(-(offsets**2) / (2 * widths**2)) @ heights)

    power = np.mean(waveform(np.linspace(0, 2 * np.pi, 256, endpoint=False)) ** 2)
    breath = 1 + 0.1 * np.sin(2 * np.pi * (heart.breathing * times + rng.random()))
    signal = waveform(2 * np.pi * np.interp(times, beats, np.arange(len(beats))))
    return np.asarray(rng.choice([-1, 1]) * breath * signal / np.sqrt(power))


def _noise(rng: np.random.Generator, grid: Grid) -> Floats:
    """Band-limited noise of unit power, as a series, so that every grid samples the same noise."""
    ((axis, points),) = grid.axes
    # Its period is twice the window, so that the window's two ends are unrelated.
    orders = np.arange(*(round(2 * axis.length * hertz) for hertz in _NOISE_HERTZ))
    cells = 2 * axis.cells(points)
    amplitudes = [1, 1j] @ rng.standard_normal((2, len(orders))) / np.sqrt(len(orders))
    spectrum = np.zeros(cells, complex)
    np.add.at(
        spectrum, orders % cells, amplitudes * np.exp(2j * np.pi * orders * axis.offset / cells)
    )
    return np.fft.ifft(spectrum, norm="forward").real[:points]
