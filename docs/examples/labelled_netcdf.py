"""Learn from a NetCDF file, and predict from one that is stored in another order.

It writes its files and its picture in the working folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import banach


def simulate(runs, lat, lon, seed):
    """Random heating of a region, and the steady warming that solves 2u − 100 Δu = heating."""
    waves = np.arange(1, 5)
    lat_modes = np.sin(np.pi * np.outer(waves, lat - 30) / 30)
    lon_modes = np.sin(np.pi * np.outer(waves, lon) / 40)
    squared_wavenumbers = np.add.outer((np.pi * waves / 30) ** 2, (np.pi * waves / 40) ** 2)
    amplitudes = np.random.default_rng(seed).standard_normal((runs, 4, 4))
    heating = lat_modes.T @ amplitudes @ lon_modes
    warming = lat_modes.T @ (amplitudes / (2 + 100 * squared_wavenumbers)) @ lon_modes
    axes = ("run", "lat", "lon")
    return xr.Dataset(
        {
            "heating": (axes, heating, {"units": "W m-2"}),
            "warming": (axes, warming, {"units": "K"}),
        },
        coords={
            "run": [f"run{seed}{number:03}" for number in range(runs)],
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        },
    )


# The training file is stored north first, as weather data often are.
simulate(100, np.linspace(60, 30, 25), np.linspace(0, 40, 33), seed=1).to_netcdf("runs.nc")

spec = {
    "input": {"domain": {"lat": [30, 60], "lon": [0, 40]}},
    "encoder": {"kind": "pca", "components": 16},
    "approximator": "linear",
    "decoder": {"kind": "pca", "components": 16},
    "data": {
        "kind": "files",
        "input": {"file": "runs.nc", "key": "heating"},
        "output": {"file": "runs.nc", "key": "warming"},
    },
}
model = banach.train(spec, "warming-model", overwrite=True)

# The new file is south first, has longitude before latitude, and has a finer grid.
truth = simulate(3, np.linspace(30, 60, 46), np.linspace(0, 40, 61), seed=2)
truth.heating.transpose("run", "lon", "lat").to_netcdf("new.nc")

heating = xr.load_dataarray("new.nc")
warming = model.predict(heating)
warming.to_netcdf("predicted.nc")

difference = xr.load_dataarray("predicted.nc") - truth.warming
error = float(abs(difference).max() / abs(truth.warming).max())
print(f"Largest error, as a share of the largest warming: {error:.1e}")

difference.name = "error"
panels = {"Input": heating, "Prediction": warming, "Prediction − truth": difference}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.9), layout="constrained")
for axis, (title, field) in zip(axes, panels.items(), strict=True):
    field.isel(run=0).plot.contourf(ax=axis, x="lon", y="lat", levels=11)
    axis.set_title(title)
figure.savefig("labelled-netcdf.png", dpi=80)
