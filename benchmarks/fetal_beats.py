"""A model trained on synthetic ECG alone, run on real abdominal recordings.

    pip install wfdb
    banach train ecg
    python benchmarks/fetal_beats.py runs/ecg FOLDER

FOLDER holds records of set A of the PhysioNet/Computing in Cardiology Challenge 2013. The score is
the F1 of fetal beats within 50 ms. The reference beats are used for nothing but that score.
"""

import sys
from pathlib import Path

import numpy as np
import wfdb
from scipy import signal

import banach

TOLERANCE, SHORTEST_BEAT = 0.05, 0.3


def fetal_signal(operator: banach.Operator, lead: np.ndarray) -> np.ndarray:
    """The model's fetal output over a long lead, from overlapping windows scaled to unit power."""
    (size,) = operator.sampling.input.shape
    starts = np.arange(0, len(lead) - size + 1, size // 4)
    windows = np.stack([lead[start : start + size] for start in starts])
    scales = windows.std(axis=1, keepdims=True)
    fetal, taper = operator.predict(windows / scales)[..., 1] * scales, np.hamming(size)
    total, weight = np.zeros(len(lead)), np.full(len(lead), 1e-9)
    for start, window in zip(starts, fetal, strict=True):
        total[start : start + size] += taper * window
        weight[start : start + size] += taper
    return total / weight


def beats(fetal: np.ndarray, rate: float) -> np.ndarray:
    peaks, _ = signal.find_peaks(abs(fetal), distance=SHORTEST_BEAT * rate)
    return peaks[abs(fetal[peaks]) > 0.3 * np.median(abs(fetal[peaks]))] / rate


def irregularity(times: np.ndarray) -> float:
    return float(np.mean(abs(np.diff(times, 2)) > 0.03))


def f1(found: np.ndarray, reference: np.ndarray) -> float:
    # Beats are further apart than twice the tolerance, so none is matched twice.
    hits = np.sum(abs(found[:, None] - reference).min(axis=0) <= TOLERANCE)
    return 2 * hits / (len(found) + len(reference))


def main(model: str, folder: str) -> None:
    operator = banach.load(model)
    ((axis, points),) = operator.sampling.input.axes
    rate = round(axis.cells(points) / axis.length)
    print("| Record | F1, lead with the steadiest rhythm | F1 of each lead |\n|---|---|---|")
    for header in sorted(Path(folder).glob("*.hea")):
        name = str(header.with_suffix(""))
        record = wfdb.rdrecord(name)
        band = signal.butter(3, (1, 100), "bandpass", fs=record.fs, output="sos")
        leads = signal.sosfiltfilt(band, np.nan_to_num(record.p_signal).T)
        found = [
            beats(fetal_signal(operator, lead), rate)
            for lead in signal.resample_poly(leads, rate, record.fs, axis=1)
        ]
        reference = wfdb.rdann(name, "fqrs").sample / record.fs
        each = ", ".join(f"{f1(times, reference):.2f}" for times in found)
        print(f"| {header.stem} | {f1(min(found, key=irregularity), reference):.2f} | {each} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
