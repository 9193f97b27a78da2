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

    fresh = as_dataset(spec.data.test_pairs(spec.problem, None).trajectories)
    # A rollout that blows up raises an error.
    future = banach.load(folder / "model").rollout(fresh.isel(time=[0]), STEPS)
    predicted = future["vorticity"].transpose("run", "time", "x", "y").values
    truth = fresh["vorticity"].values[:, 1:]

    print(describe("jax", "exponax"))
    for step in (1, 5, 10, 20):
        true = truth[:, step - 1]
        errors, kept = (
            np.linalg.norm(guess - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
            for guess in (predicted[:, step - 1], fresh["vorticity"].values[:, 0])
        )
        print(f"Step {step}: error {errors.mean():.4f}, and {kept.mean():.3f} for the first state")
    print(f"Largest value: {abs(predicted).max():.1f}, and {abs(truth).max():.1f} in the truth")
    ratios = (mean_spectrum(predicted) / mean_spectrum(truth))[:HIGHEST_WAVENUMBER]
    print(f"Mean spectrum over the truth's, for k = 1 to {HIGHEST_WAVENUMBER}: {ratios.round(2)}")
    draw(folder / "kolmogorov.png", truth, predicted)


if __name__ == "__main__":
    main()
