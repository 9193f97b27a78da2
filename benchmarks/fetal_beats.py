"""A model trained on synthetic ECG alone, run on real abdominal recordings.

    pip install wfdb
    banach train ecg
    python benchmarks/fetal_beats.py runs/ecg FOLDER

FOLDER holds records of set A of the PhysioNet/Computing in Cardiology Challenge 2013. The score is
the F1 of fetal beats within 50 ms. The reference beats are used for nothing but that score. The
last column subtracts a maternal template in place of the model, and finds beats in the same way.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import wfdb
from scipy import signal

import banach
from beat_tracking import band_passed, fetal_beats, without_mother
from machine import table_head

TOLERANCE = 0.05


def fetal_signals(model: banach.Model, leads: np.ndarray) -> np.ndarray:
    """The model's fetal output over long leads, from overlapping windows scaled to unit power."""
    (size,), at_once = model.operator.sampling.input.shape, model.operator.input.channels
    length = leads.shape[1]
    starts = np.unique([*range(0, length - size, size // 4), length - size])
    places = starts[:, None] + np.arange(size)
    windows = leads[:, places].swapaxes(0, 1).reshape(-1, at_once, size)
    scales = windows.std(axis=2, keepdims=True) + 1e-12
    predicted = model.predict((windows / scales).swapaxes(1, 2)).swapaxes(1, 2)
    fetal = (predicted[:, at_once:] * scales).reshape(len(starts), len(leads), size)
    taper = np.hamming(size)
    total, weight = np.zeros(leads.shape), np.zeros(length)
    for place, window in zip(places, fetal, strict=True):
        total[:, place] += taper * window
        weight[place] += taper
    return total / weight


def read_leads(name: str, rate: int) -> np.ndarray:
    """A record from 1 to 100 Hz, with its gaps bridged, as (lead, time)."""
    record = wfdb.rdrecord(name)
    whole = pd.DataFrame(record.p_signal).interpolate(limit_direction="both").fillna(0)
    leads = band_passed(whole.to_numpy().T, (1, 100), record.fs)
    return signal.resample_poly(leads, rate, round(record.fs), axis=1)


def f1(found: np.ndarray, reference: np.ndarray) -> float:
    # Beats are further apart than twice the tolerance, so none is matched twice.
    hits = np.sum(abs(found[:, None] - reference).min(axis=0) <= TOLERANCE)
    return 2 * hits / (len(found) + len(reference))


def main(model_folder: str, folder: str) -> None:
    model = banach.load(model_folder)
    ((axis, points),) = model.operator.sampling.input.axes
    rate = round(axis.cells(points) / axis.length)
    print(table_head("Record", "F1, from all leads", "F1 of each lead", "F1 by a template"))
    scores = []
    for header in sorted(Path(folder).glob("*.hea")):
        name = str(header.with_suffix(""))
        leads = read_leads(name, rate)
        together, each = fetal_beats(fetal_signals(model, leads), rate)
        by_template, _ = fetal_beats(without_mother(leads, rate), rate)
        reference = wfdb.rdann(name, "fqrs").sample / wfdb.rdheader(name).fs
        ours, theirs = f1(together, reference), f1(by_template, reference)
        scores.append((ours, theirs))
        by_lead = ", ".join(f"{f1(times, reference):.2f}" for times in each)
        print(f"| {header.stem} | {ours:.2f} | {by_lead} | {theirs:.2f} |")
    print("\nThe mean F1 is {:.2f}, and {:.2f} by a template.".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
