"""Random heartbeats of one textbook shape, which are the same functions on every grid."""

from typing import NamedTuple

import numpy as np

from banach import Grid
from banach.geometry import Floats
from banach_plugins.sources.ecg.noise import noise

# The P, Q, R, S and T waves, in radians of the cardiac cycle.
_PHASES = np.radians([-60, -15, 0, 15, 90])
_WIDTHS = np.array([0.25, 0.1, 0.1, 0.1, 0.4])
_HEIGHTS = np.array([1.2, -5, 30, -7.5, 0.75]) * _WIDTHS**2


class _Heart(NamedTuple):
    """The law of one kind of heart.

    Attributes:
        rate: The mean over subjects, in beats per minute.
        deviation: The rate's standard deviation over subjects.
        limits: The least and the greatest rate.
        breathing: The frequency at which breathing changes the signal's size, in hertz.
    """

    rate: float
    deviation: float
    limits: tuple[float, float]
    breathing: float


_MOTHER = _Heart(rate=80, deviation=20, limits=(55, 120), breathing=0.25)
_FETUS = _Heart(rate=135, deviation=25, limits=(100, 190), breathing=0.9)


def draw_subject(
    rng: np.random.Generator, grid: Grid, signal_to_noise: tuple[float, float], fetal_power: float
) -> tuple[Floats, Floats]:
    """Draw one recording.

    Args:
        rng: Draws the hearts and the noise.
        grid: Evenly spaced times, in seconds.
        signal_to_noise: The range of the mother's power over the noise's, in decibels.
        fetal_power: The mean of the fetus's power over the mother's, in decibels.

    Returns:
        The noisy lead, of shape (1, time), and the mother's and fetus's signals, as (2, time).
    """
    duration = grid.domain.axes[0].length
    times = duration * grid.fractions_along(0)
    mother = _beats(_MOTHER, rng, times, duration)
    fetus = _beats(_FETUS, rng, times, duration) * 10 ** (rng.normal(fetal_power, 2) / 20)
    decibels = rng.uniform(min(signal_to_noise), max(signal_to_noise))
    disturbance = noise(rng, grid) * 10 ** (-decibels / 20)
    return (mother + fetus + disturbance)[None], np.stack([mother, fetus])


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
    cycles = np.interp(times, beats, np.arange(len(beats)))
    signal = waveform(2 * np.pi * cycles)
    polarity = rng.choice([-1, 1])
    return np.asarray(polarity * breath * signal / np.sqrt(power))
