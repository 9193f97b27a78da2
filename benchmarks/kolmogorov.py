"""Kolmogorov flow, from a NetCDF file and `banach init` to 1000 steps from fresh starts.

    python benchmarks/kolmogorov.py runs/kolmogorov --minutes 10

The folder gets the data, the drafted spec, the model and a figure. A model that is already there
is scored again without training.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import banach
from banach.data import Trajectories
from banach.operator import rollout
from machine import describe

STEPS = 1000
HIGHEST_WAVENUMBER = 10


def as_dataset(runs: Trajectories) -> xr.Dataset:
    frames = np.arange(runs.states.lengths[0])
    variables = {
        "vorticity": (("run", "time", "x", "y"), runs.states.read(frames)[:, :, 0]),
        "viscosity": ("run", np.asarray(runs.constants.values)[:, 0, 0, 0]),
    }
    x, y = map(runs.mesh.coordinates_along, range(2))
    return xr.Dataset(variables, {"time": runs.time_step * frames, "x": x, "y": y})


def run_banach(command: str, folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "banach", *command.split()], cwd=folder, check=True)


def mean_spectrum(vorticity: np.ndarray) -> np.ndarray:
    """The kinetic energy in each shell k = 1, 2, ..., as a mean over runs and times."""
    points = vorticity.shape[-1]
    power = np.mean([abs(np.fft.fft2(run, norm="forward")) ** 2 for run in vorticity], axis=(0, 1))
    modes = np.fft.fftfreq(points, 1 / points)
    lengths = np.hypot(modes[:, None], modes)
    energy = power / (2 * np.maximum(lengths, 1) ** 2)
    return np.bincount(np.rint(lengths).astype(int).ravel(), energy.ravel())[1 : points // 2 + 1]


def draw(file: Path, truth: np.ndarray, predicted: np.ndarray) -> None:
    """The first run at step 10 and at its end, and the two spectra."""
    figure, panels = plt.subplots(1, 4, figsize=(11, 2.8), layout="constrained")
    snapshots = {
        "Truth, step 10": truth[0, 9],
        "Model, step 10": predicted[0, 9],
        f"Model, step {STEPS}": predicted[0, -1],
    }
    limit = abs(truth[0, 9]).max()
    for panel, (title, state) in zip(panels, snapshots.items(), strict=False):
        panel.imshow(state.T, origin="lower", cmap="RdBu_r", vmin=-limit, vmax=limit)
        panel.set(title=title, xticks=[], yticks=[])
    for label, states, style in [("Truth", truth, "k-"), ("Model", predicted, "C1--")]:
        spectrum = mean_spectrum(states)
        panels[-1].loglog(np.arange(1, len(spectrum) + 1), spectrum, style, label=label)
    panels[-1].set(title="Mean energy spectrum", xlabel="Wavenumber")
    panels[-1].legend()
    figure.savefig(file, dpi=90)


def report_blow_ups(predicted: np.ndarray, fresh: xr.Dataset, known: xr.Dataset) -> np.ndarray:
    """Print the runs that leave the known range by twice its width. Gives True for the others."""
    lowest, highest = float(known["vorticity"].min()), float(known["vorticity"].max())
    margin = 2 * (highest - lowest)
    inside = ((predicted > lowest - margin) & (predicted < highest + margin)).all(axis=(2, 3))
    bounded = inside.all(axis=1)
    print(f"The file has values from {lowest:.1f} to {highest:.1f}", end=", ")
    print(f"and viscosities from {float(known['viscosity'].min()):.4f}")
    for run in np.flatnonzero(~bounded):
        step = inside[run].argmin() + 1
        own = fresh.isel(run=run, time=slice(step + 1))
        print(
            f"Run {run} blows up at step {step}. Its viscosity is {float(own['viscosity']):.4f}, "
            f"and its truth reaches {float(abs(own['vorticity']).max()):.1f} by then"
        )
    print(f"{bounded.sum()} of {len(bounded)} runs stay bounded, and the rest is of those")
    return bounded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--true-steps", type=int, default=STEPS, help="the length of the truth")
    arguments = parser.parse_args()
    folder = arguments.folder
    spec = banach.load_spec("kolmogorov", [f"data.test_frames={arguments.true_steps + 1}"])

    if not (folder / "model").exists():
        folder.mkdir(parents=True, exist_ok=True)
        training = spec.data.training_pairs(spec.problem).trajectories
        as_dataset(training).to_netcdf(folder / "flow.nc")
        fields = "--input vorticity --input viscosity --output vorticity"
        run_banach(f"init flow.nc {fields} --out spec.yaml", folder)
        run_banach(
            f"train spec.yaml --set training.minutes={arguments.minutes} --out model", folder
        )

    runs = spec.data.test_pairs(spec.problem, None).trajectories
    fresh = as_dataset(runs)
    truth = fresh["vorticity"].values[:, 1:]
    # Unlike `Model.rollout`, this goes on after a blow-up, so that all of them are counted.
    states = rollout(banach.load(folder / "model").operator, runs, STEPS)
    predicted = np.stack([state.values[:, 0] for state in states], axis=1)

    print(describe("jax", "exponax"))
    for step in (1, 5, 10, 20):
        true = truth[:, step - 1]
        errors, kept = (
            np.linalg.norm(guess - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
            for guess in (predicted[:, step - 1], fresh["vorticity"].values[:, 0])
        )
        print(f"Step {step}: error {errors.mean():.4f}, and {kept.mean():.3f} for the first state")
    bounded = report_blow_ups(predicted, fresh, xr.load_dataset(folder / "flow.nc"))
    predicted, truth = predicted[bounded], truth[bounded]
    print(f"Largest value: {abs(predicted).max():.1f}, and {abs(truth).max():.1f} in the truth")
    ratios = (mean_spectrum(predicted) / mean_spectrum(truth))[:HIGHEST_WAVENUMBER]
    print(f"Mean spectrum over the truth's, for k = 1 to {HIGHEST_WAVENUMBER}: {ratios.round(2)}")
    draw(folder / "kolmogorov.png", truth, predicted)


if __name__ == "__main__":
    main()
