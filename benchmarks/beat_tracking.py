"""Finds heartbeats in signals of shape (lead, time). It knows nothing of any reference beats."""

import numpy as np
from scipy import ndimage, signal

#: The periods of a fetal heart that are tried, in seconds.
PERIODS = np.geomspace(0.32, 0.6, 12)
#: What an interval costs for each squared logarithm of its ratio to the period.
STIFFNESS = 8


def band_passed(leads: np.ndarray, hertz: tuple[float, float], rate: float) -> np.ndarray:
    return signal.sosfiltfilt(signal.butter(3, hertz, "bandpass", fs=rate, output="sos"), leads)


def evidence(fetal: np.ndarray, rate: float) -> np.ndarray:
    """How much each time looks like a beat in one lead: about 1 at a beat, and 0 on average."""
    sharp = band_passed(fetal, (10, 60), rate)
    envelope = np.sqrt(ndimage.gaussian_filter1d(sharp**2, 0.008 * rate))
    usual_peak = np.median(ndimage.maximum_filter1d(envelope, round(0.5 * rate)))
    clipped = np.minimum(envelope / (usual_peak or 1), 1.2)
    return clipped - ndimage.uniform_filter1d(clipped, round(0.5 * rate))


def steady_beats(scores: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
    """The times of the steady rhythm with the greatest total score, and its score for a beat."""
    total, beats = max((_best_path(scores, p * rate) for p in PERIODS), key=lambda path: path[0])
    return beats / rate, total / len(beats)


def _best_path(scores: np.ndarray, period: float) -> tuple[float, np.ndarray]:
    """Dynamic programming over the last beat (Ellis, 2007)."""
    lags = np.arange(round(0.7 * period), round(1.6 * period))
    costs = STIFFNESS * np.log(lags / period) ** 2
    totals, before = scores.copy(), np.full(len(scores), -1)
    for start in range(round(period), len(scores), lags[0]):
        times = np.arange(start, min(start + lags[0], len(scores)))
        earlier = times[:, None] - lags
        gains = np.where(earlier >= 0, totals[earlier] - costs, -np.inf)
        totals[times] += gains.max(axis=1)
        before[times] = times - lags[gains.argmax(axis=1)]
    path = [len(scores) - round(period) + totals[-round(period) :].argmax()]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return totals[path[0]], np.array(path[::-1])


def fetal_beats(fetal: np.ndarray, rate: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The beats from all leads together, in which a steadier lead counts more, and from each."""
    scores = np.array([evidence(lead, rate) for lead in fetal])
    each, steadiness = zip(*(steady_beats(lead, rate) for lead in scores), strict=True)
    weights = np.maximum(steadiness, 1e-3) ** 4
    return steady_beats(weights @ scores / weights.sum(), rate)[0], list(each)


def without_mother(leads: np.ndarray, rate: float) -> np.ndarray:
    """Each lead, less its mean maternal beat, which is scaled to fit each beat."""
    factor = 4  # a template must be placed to within a fraction of a sample
    leads, rate = signal.resample_poly(leads, factor, 1, axis=1), factor * rate
    waves = band_passed(leads, (5, 25), rate)
    waves /= waves.std(axis=1, keepdims=True)
    energy = ndimage.gaussian_filter1d(np.sum(waves**2, axis=0), 0.025 * rate)
    usual_peak = np.median(ndimage.maximum_filter1d(energy, round(1.5 * rate)))
    peaks, _ = signal.find_peaks(energy, height=0.4 * usual_peak, distance=0.35 * rate)
    window = np.rint(np.median(np.diff(peaks)) * np.array([-0.35, 0.6])).astype(int)
    peaks = peaks[(peaks + window[0] >= 0) & (peaks + window[1] <= leads.shape[1])]
    places = peaks[:, None] + np.arange(*window)
    rest = leads.copy()
    for lead, own in zip(leads, rest, strict=True):
        template = lead[places].mean(axis=0) * signal.windows.tukey(places.shape[1], 0.1)
        # The template's slope takes up what is left of the error in a beat's time.
        shapes = np.stack([template, np.gradient(template)], axis=1)
        fitted = shapes @ np.linalg.lstsq(shapes, lead[places].T)[0]
        np.subtract.at(own, places, fitted.T)
    return signal.resample_poly(rest, 1, factor, axis=1)
