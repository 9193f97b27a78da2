"""Recordings that vary as clinical ones do: in their shapes, their strengths and their noise."""

from typing import NamedTuple

import numpy as np

from banach import Grid
from banach.geometry import Floats
from banach_plugins.sources.ecg.noise import noise

#: The deviation of the fetus's power over subjects, and over one subject's leads, in decibels.
_FETAL_DECIBELS = 4.0, 3.0
_MAINS_HERTZ = 50.0, 60.0


class _Heart(NamedTuple):
    """The law of one kind of heart. Each pair is a range, and times are in seconds.

    Attributes:
        rate: In beats per minute.
        sharpness: The standard deviation of each Gaussian wave in the QRS complex.
        slow_waves: The most that the P and T waves' heights vary, as a share of the R wave's.
    """

    rate: tuple[float, float]
    sharpness: tuple[float, float]
    slow_waves: float


_MOTHER = _Heart(rate=(55, 130), sharpness=(0.007, 0.016), slow_waves=0.3)
_FETUS = _Heart(rate=(100, 185), sharpness=(0.004, 0.008), slow_waves=0.08)
#: How much the heights of the P, Q, R, S, late S and T waves vary from lead to lead.
_HEIGHTS = np.array([0.5, 0.3, 1.0, 0.7, 0.15, 1.0])
_IS_SLOW = np.array([True, False, False, False, False, True])


def draw_recording(
    rng: np.random.Generator,
    grid: Grid,
    leads: int,
    signal_to_noise: tuple[float, float],
    fetal_power: float,
) -> tuple[Floats, Floats]:
    """Draw one subject's leads. They share the times of the beats, and nothing else.

    Args:
        rng: Draws the hearts and the noise.
        grid: Evenly spaced times, in seconds.
        leads: The number of leads.
        signal_to_noise: The range of the mother's power over the noise's, in decibels.
        fetal_power: The mean of the fetus's power over the mother's, in decibels.

    Returns:
        The noisy leads, of shape (lead, time), and the mother's signals followed by the fetus's.
    """
    duration = grid.domain.axes[0].length
    times = duration * grid.fractions_along(0)
    mother = _beats(_MOTHER, rng, times, duration, leads)
    of_subject, of_lead = _FETAL_DECIBELS
    decibels = rng.normal(rng.normal(fetal_power, of_subject), of_lead, (leads, 1))
    fetus = _beats(_FETUS, rng, times, duration, leads) * 10 ** (decibels / 20)
    decibels = rng.uniform(min(signal_to_noise), max(signal_to_noise), (leads, 1))
    noises = np.array([_disturbance(rng, grid, times, duration) for _ in range(leads)])
    return mother + fetus + noises * 10 ** (-decibels / 20), np.concatenate([mother, fetus])


def _beats(
    heart: _Heart, rng: np.random.Generator, times: Floats, duration: float, leads: int
) -> Floats:
    """One heart's signal in each lead, with a mean square near one."""
    period = 60 / rng.uniform(*heart.rate)
    count = int(1.5 * duration / period) + 6
    drift = np.cumsum(rng.normal(0, rng.uniform(0.003, 0.02), count)).clip(-0.2, 0.2)
    intervals = period * (1 + drift + rng.normal(0, rng.uniform(0, 0.02), count))
    beats = np.cumsum(intervals) - period * (3 + rng.random())

    sharpness = rng.uniform(*heart.sharpness)
    # The slow waves keep their place in the cycle roughly as Bazett's formula says.
    cycle = np.sqrt(period)
    centres = np.where(_IS_SLOW, cycle, sharpness) * [-0.17, -2.1, 0, 2.1, 4.2, 0.28]
    widths = np.where(_IS_SLOW, cycle, sharpness) * [0.025, 1, 1, 1, 1.3, 0.055]
    centres, widths = np.array([centres, widths]) * rng.uniform(0.8, 1.2, (2, len(centres)))
    sizes = _HEIGHTS * np.where(_IS_SLOW, heart.slow_waves, 1)
    heights = sizes * rng.standard_normal((leads, len(sizes)))
    heights[:, 2] += 0.5 * np.sign(heights[:, 2])

    next_beat = np.searchsorted(beats, times).clip(1, count - 1)
    offsets = times - beats[[next_beat - 1, next_beat]]
    waves = np.exp(-0.5 * ((offsets[..., None] - centres) / widths) ** 2).sum(axis=0)
    # Breathing turns the heart, which changes each wave's height in its own way.
    phases = rng.uniform(0.15, 0.5) * times[:, None] + rng.random(len(sizes))
    waves *= 1 + rng.uniform(0, 0.15) * np.sin(2 * np.pi * phases)

    spreads = np.add.outer(widths**2, widths**2)
    overlaps = np.exp(-(np.subtract.outer(centres, centres) ** 2) / (2 * spreads))
    overlaps *= np.sqrt(2 * np.pi / spreads) * np.outer(widths, widths)
    powers = np.sum(heights @ overlaps * heights, axis=1, keepdims=True) / period
    return np.asarray(heights @ waves.T / np.sqrt(powers))


def _disturbance(rng: np.random.Generator, grid: Grid, times: Floats, duration: float) -> Floats:
    """Bursts of muscle noise of about unit power, a wandering baseline, and at times the mains."""
    centre, octaves = np.exp(rng.uniform(np.log(12), np.log(70))), rng.uniform(0.4, 1.6)
    muscle = noise(rng, grid, lambda hertz: np.exp(-0.5 * (np.log2(hertz / centre) / octaves) ** 2))
    knots = np.linspace(0, duration, int(duration / 0.4) + 2)
    burstiness = rng.uniform(0, 0.9)
    bursts = np.interp(times, knots, rng.normal(-burstiness, 1, len(knots)))
    slope = rng.uniform(1, 2.5)
    wander = noise(rng, grid, lambda hertz: hertz**-slope) * rng.uniform(0, 1.5)
    mains = np.sin(2 * np.pi * (rng.choice(_MAINS_HERTZ) * times + rng.random()))
    mains *= rng.uniform(0, 1) * (rng.random() < 0.2)
    return np.asarray(muscle * np.exp(burstiness * bursts) + wander + mains)
