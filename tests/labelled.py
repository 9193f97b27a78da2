"""Labelled problems whose operators are linear, and so are learnt exactly by ridge regression."""

import numpy as np
import xarray as xr

EXACT = {
    "encoder": {"kind": "pca", "components": 9},
    "approximator": "linear",
    "decoder": {"kind": "pca", "components": 9},
    "hardware": {"precision": "float64"},
}
REGION = {"domain": {"lat": [10, 60], "lon": [0, 30]}}
LAT, LON = np.linspace(10, 60, 7), np.linspace(0, 30, 9)


def weather(count, lat=LAT, lon=LON, seed=0):
    """`heat` is quadratic in each axis, so that cubic interpolation of both fields is exact."""
    powers = np.arange(3)[:, None]
    y, x = (np.asarray(lat) - 10) / 50, np.asarray(lon) / 30
    amplitudes = np.random.default_rng(seed).standard_normal((count, 3, 3))
    heat = np.einsum("nij,iy,jx->nyx", amplitudes, y**powers, x**powers)
    dimensions = ("run", "lat", "lon")
    return xr.Dataset(
        {
            "heat": (dimensions, heat, {"units": "W m-2"}),
            "rise": (dimensions, heat * (1 + 3 * y[:, None]) * (2 - x), {"units": "K"}),
        },
        {
            "run": [f"r{seed}_{index}" for index in range(count)],
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        },
    )


def files(inputs, outputs, **settings):
    return {"kind": "files", "input": inputs, "output": outputs, **settings}


def assert_close(found, expected, tolerance=1e-6):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=tolerance * np.abs(expected).max().item()
    )
