"""Learn a step in time from runs with a viscosity each, and roll it out with intervals.

It writes its files and its picture in the working folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import banach


def simulate(runs, seed):
    """Burgers flow on a circle from random waves, solved exactly by the Cole–Hopf transform."""
    rng = np.random.default_rng(seed)
    x, time = 2 * np.pi * np.arange(256) / 256, 0.1 * np.arange(31)
    viscosity = rng.uniform(0.1, 0.2, runs)
    waves = np.arange(1, 4)[:, None]
    potential = np.sin(waves * x + rng.uniform(0, 2 * np.pi, (runs, 3, 1))) / waves**2
    heat = np.fft.rfft(np.exp(-0.4 * potential.sum(axis=1) / viscosity[:, None]))[:, None]
    k, nu = np.arange(129), viscosity[:, None, None]
    heat = heat * np.exp(-nu * k**2 * time[:, None])
    u = -2 * nu * np.fft.irfft(1j * k * heat) / np.fft.irfft(heat)
    variables = {"u": (("run", "time", "x"), u), "viscosity": ("run", viscosity)}
    return xr.Dataset(variables, {"time": time, "x": x}).isel(x=slice(None, None, 4))


simulate(120, seed=1).to_netcdf("runs.nc")

spec = {
    "input": {"domain": {"x": [0, "2*pi"]}, "periodic": True},
    "encoder": {"kind": "lift", "width": 12},
    "approximator": {"kind": "gated-filters", "layers": 2},
    "decoder": "affine",
    "step": {"conserve": True},
    "data": {
        "kind": "trajectories",
        "states": {"file": "runs.nc", "key": "u"},
        "parameters": {"file": "runs.nc", "key": "viscosity"},
    },
    "training": {"epochs": 10, "calibration": 0.3},
}
model = banach.train(spec, "forecast-model", overwrite=True)
score = model.evaluate()
print("\n".join(score.rollout.findings()))

truth = simulate(1, seed=2)
future = model.rollout(truth.isel(time=[0]), 30, interval=0.9)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 2.9), layout="constrained")
future.u.isel(run=0).plot(ax=left, x="x", y="time")
left.set_title("Rollout")

last = future.isel(run=0, time=-1)
reach = last.u_upper - last.u
middle.fill_between(last.x, -reach, reach, alpha=0.3, label="90% interval")
middle.plot(last.x, truth.u[0, -1] - last.u, label="truth − prediction")
middle.set(title="After 30 steps", xlabel="x")
middle.legend()

steps = [each.step for each in score.by_step]
right.semilogy(steps, [each.relative_l2 for each in score.by_step], label="model")
right.semilogy(steps, [each.persistence for each in score.by_step], label="first state kept")
right.semilogy(steps, [each.linear for each in score.by_step], label="linear model")
right.set(title="Test error", xlabel="step", ylabel="relative L² error")
right.legend()
figure.savefig("forecast.png", dpi=80)
