"""`init` for trajectories: what is known beside the states, and what the runs conserve."""

from pathlib import Path

import h5py
import meshio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from drafts import all_pairs, text

import banach
from support import circle

X = circle(16)
RUNS, TIMES = 8, 10
NU = np.linspace(0.1, 0.5, RUNS)


def heat(times=None):
    """Waves that decay at each run's own rate, of shape (run, time, x)."""
    times = 0.5 * np.arange(TIMES) if times is None else times
    phases = np.random.default_rng(0).uniform(0, 6, (RUNS, 1, 1))
    return np.exp(-NU[:, None, None] * times[:, None]) * np.sin(X + phases)


def flow(times=None, **more):
    times = 0.5 * np.arange(TIMES) if times is None else times
    variables = {"u": (("run", "time", "x"), heat(times)), "nu": ("run", NU), **more}
    return xr.Dataset(variables, {"time": times, "x": X})


def runs_of(spec):
    return all_pairs(spec).trajectories


def test_each_further_input_gets_the_role_that_its_values_show(describe):
    depth, wind = 2 + np.cos(X), np.sin(np.arange(TIMES) + NU[:, None])
    flow(
        depth=("x", depth),
        wind=(("time", "run"), wind.T),
        repeated=(("run", "time"), np.repeat(3 * NU[:, None], TIMES, 1)),
    ).to_netcdf("d.nc")
    inputs = " ".join(f"--input {key}" for key in ("nu", "u", "depth", "wind", "repeated"))
    spec = describe(f"d.nc {inputs} --output u --history 2")
    stepping = spec.problem.stepping
    assert (stepping.parameters, stepping.static) == (("nu", "repeated"), ("depth",))
    assert (stepping.forcing, stepping.history) == (("wind",), 2)
    runs = runs_of(spec)
    np.testing.assert_allclose(runs.constants.values[:, 0], np.tile(depth, (RUNS, 1)))
    np.testing.assert_allclose(runs.constants.values[:, 1:, 0], NU[:, None] * [1, 3])
    np.testing.assert_allclose(runs.forcing.read(np.arange(TIMES))[:, :, 0, 0], wind)


def test_unlabelled_arrays_are_matched_by_their_lengths_or_asked_about(describe):
    np.savez("d.npz", u=heat(), nu=NU[None], x=X, t=np.arange(TIMES) / 2, bed=heat()[:, 0])
    spec = describe("d.npz --input u --input nu --input bed --output u")
    np.testing.assert_allclose(runs_of(spec).constants.values[:, 1, 0], NU)
    np.testing.assert_allclose(runs_of(spec).constants.values[:, 0], heat()[:, 0])

    np.savez("d.npz", u=heat()[:, :RUNS], nu=NU)
    line = "d.npz --input u --input nu --output u --input-axes sample,time,x"
    assert "once for each --input" in describe(line, status=2)
    assert describe(f"{line} --input-axes sample").problem.stepping.parameters == ("nu",)
    assert describe(f"{line} --input-axes time").problem.stepping.forcing == ("nu",)


def test_a_file_for_each_run_of_its_own_length_and_a_table(describe):
    for run in range(RUNS):
        flow().isel(run=run, time=slice(3 + run)).to_netcdf(f"run_{run}.nc")
    table = pd.DataFrame({"case": range(RUNS), "load": 7 * NU, "wall": ["a", "b"] * 4})
    table[::-1].to_csv("p.csv", index=False)
    runs = runs_of(describe("run_*.nc --input u --input nu --output u --parameters p.csv"))
    assert runs.states.lengths.tolist() == list(range(3, 3 + RUNS))
    expected = np.stack([7 * NU, [1, 0] * 4, [0, 1] * 4, NU], axis=1)
    np.testing.assert_allclose(runs.constants.values[..., 0], expected)


def test_padding_after_a_short_run_is_no_mask(describe):
    data = flow()
    data.u[0, 4:] = np.nan
    data.to_netcdf("d.nc")
    spec = describe("d.nc --input u --output u")
    assert not spec.input.masked
    assert runs_of(spec).states.lengths[0] == 4


def test_an_output_that_is_no_input_is_refused(describe):
    flow(v=(("run", "time", "x"), heat() ** 2)).to_netcdf("d.nc")
    assert "add --input v" in describe("d.nc --input u --output u --output v", status=2)
    assert "'nu' in d.nc drive the states" in describe("d.nc", status=2)


def test_the_well_needs_no_keys(describe):
    y = np.linspace(0, 1, 5)
    for part in range(2):
        with h5py.File(f"well_{part}.hdf5", "w") as file:
            file.attrs.update(n_spatial_dims=2, n_trajectories=4)
            for name, line in (("time", np.arange(TIMES) / 2), ("x", X), ("y", y)):
                file[f"dimensions/{name}"] = line
            file["dimensions"].attrs["spatial_dims"] = ["x", "y"]
            density = heat()[4 * part : 4 * part + 4, ..., None] * (1 + y)
            for key, values, varies in (
                ("t0_fields/density", density, (True, True)),
                ("t1_fields/velocity", density[..., None] * [2, 3], (True, True)),
                ("t0_fields/speed", density[:, 0] ** 2, (True, False)),
                ("t1_fields/force", density[0, 0, ..., None] * [1, -1], (False, False)),
                ("scalars/Re", 100.0 + part, (False, False)),
            ):
                file[key] = values
                file[key].attrs.update(sample_varying=varies[0], time_varying=varies[1])
    spec = describe("well_*.hdf5")
    stepping = spec.problem.stepping
    assert spec.input.channels == ("density", "velocity_x", "velocity_y")
    assert (stepping.parameters, stepping.static) == (("Re",), ("speed", "force_x", "force_y"))
    assert stepping.vectors == (("force_x", "force_y"),)
    assert runs_of(spec).constants.values[:, -1, 0, 0].tolist() == [100] * 4 + [101] * 4


@pytest.mark.parametrize("layout", ["tensor", "compressible", "grouped"])
def test_pdebench_needs_no_keys(describe, layout):
    x, times = (np.arange(16) + 0.5) / 16, np.arange(TIMES + 1) / 2
    with h5py.File("d.h5", "w") as file:
        if layout == "grouped":
            for run, states in enumerate(heat()):
                file[f"{run:04}/data"] = np.stack([states, 2 * states], -1)
                file[f"{run:04}/grid/x"], file[f"{run:04}/grid/t"] = x, times[:-1]
        else:
            file["x-coordinate"], file["t-coordinate"] = x, times
            for key in ["tensor"] if layout == "tensor" else ["density", "pressure", "Vx"]:
                file[key] = heat()
    spec = describe("d.h5")
    runs, (axis,) = runs_of(spec), spec.problem.output.domain.axes
    assert (len(runs), runs.time_step) == (RUNS, 0.5)
    assert (axis.lower, axis.upper, axis.placement) == (0, 1, "cells")
    assert spec.problem.output.channels == {"tensor": 1, "grouped": 2, "compressible": 3}[layout]
    np.testing.assert_allclose(runs.state(3).values[:, 0], heat()[:, 3])


def write_series(name, run, frames):
    x, y = (each.ravel() for each in np.meshgrid(np.arange(4) ** 1.5, np.arange(4.0)))
    corners = np.array([0, 1, 2, 4, 5, 6, 8, 9, 10])[:, None] + [0, 1, 5, 4]
    lines = []
    for frame in range(frames):
        fields = {"T": 300 + heat()[run, frame], "k": 1 + x * NU[run], "q": y * frame}
        mesh = meshio.Mesh(np.stack([x, y, 0 * x], 1), [("quad", corners)], point_data=fields)
        mesh.write(f"{name}_{frame}.vtu")
        lines.append(f'<DataSet timestep="{frame / 2}" file="{name}_{frame}.vtu"/>')
    collection = f"<Collection>{''.join(lines)}</Collection>"
    Path(f"{name}.pvd").write_text(f'<VTKFile type="Collection">{collection}</VTKFile>')


def test_series_of_meshes(describe):
    for run in range(5):
        write_series(f"run{run}", run, 3 + run % 2)
    spec = describe("run*.pvd --input T --input k --input q --output T")
    assert (spec.problem.stepping.static, spec.problem.stepping.forcing) == (("k",), ("q",))
    runs = runs_of(spec)
    assert runs.states.lengths.tolist() == [3, 4, 3, 4, 3]
    np.testing.assert_allclose(runs.state(2).values[:, 0], 300 + heat()[:5, 2])
    assert "a series for each run" in describe("run0_*.vtu --input T --output T", status=2)


@pytest.mark.slow
def test_only_what_the_training_runs_show_is_proposed(init):
    slow_source = 300 + heat() + 1e-3 * np.arange(TIMES)[:, None]
    data = flow(density=(("run", "time", "x"), 2 + heat()), T=(("run", "time", "x"), slow_source))
    keys = " ".join(f"--input {key} --output {key}" for key in ("u", "density", "T"))
    data.to_netcdf("d.nc")
    spec = init(f"d.nc {keys} --input nu")
    assert (spec.step.conserve, spec.step.positive) == (("u", "density"), ("density", "T"))
    assert "validation rollouts" in text()

    held_out = np.unique(spec.data.test_pairs(spec.problem, None).groups)
    data.density[held_out] -= np.arange(TIMES)[:, None]
    data.to_netcdf("d.nc")
    assert init(f"d.nc {keys} --input nu").step == spec.step


@pytest.mark.slow
def test_uneven_times_become_an_input(init):
    flow(np.arange(TIMES) ** 1.5 / 10).to_netcdf("d.nc")
    assert init("d.nc --input u --output u").problem.stepping.uneven


@pytest.mark.slow
def test_an_exact_linear_map_is_chosen_and_trains_with_no_edit(init):
    np.savez("d.npz", u=np.sin(X - 0.3 * np.arange(TIMES)[:, None] + 9 * NU[:, None, None]), x=X)
    spec = init("d.npz --input u --output u --input-axes sample,time,x")
    assert spec.approximator.kind == "linear"
    assert banach.train(spec, quiet=True).evaluate().rollout.relative_l2 < 1e-4


def test_a_known_vector_is_in_the_order_of_the_axes(describe):
    rng, dimensions = np.random.default_rng(0), ("run", "time", "lon", "lat")
    wind = np.stack([1 + rng.random((6, 5)), -1 - rng.random((6, 5))], axis=-1)
    xr.Dataset(
        {"u": (dimensions, rng.random((4, 5, 6, 5))), "wind": (("lon", "lat", "channel"), wind)},
        {"lon": np.arange(6.0), "lat": np.arange(5.0), "channel": ["wind_lon", "wind_lat"]},
    ).to_netcdf("d.nc")
    spec = describe("d.nc --input u --input wind --output u")
    assert spec.problem.stepping.static == ("wind_lon", "wind_lat")


def test_a_missing_value_is_missing_in_a_static_field_too(describe):
    data = flow(depth=("x", 1 + X))
    data.u[..., :2] = data.depth[:2] = -999
    data.to_netcdf("d.nc")
    spec = describe("d.nc --input u --input depth --output u --missing -999")
    assert np.nanmin(np.asarray(all_pairs(spec).inputs.values)) > -2
