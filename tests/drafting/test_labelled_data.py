"""`banach init` on data whose labels decide how they are read."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from drafts import X, Y, all_pairs, curves, fields, text

from support import circle, heat_pairs


class TestLabels:
    def test_named_axes_in_any_order_with_falling_and_stretched_coordinates(self, describe):
        lat, lon = 60 - 50 * X, 30 * Y**2
        values = fields(X, Y**2)
        data = xr.DataArray(values, {"lat": lat, "lon": lon}, ("run", "lat", "lon"))
        xr.Dataset({"a": data, "u": 2 * data.transpose("lon", "run", "lat")}).to_netcdf("d.nc")
        spec = describe("d.nc --input a --output u")
        assert list(spec.input.domain.items()) == [("lat", (10, 60)), ("lon", (0, 30))]
        assert "axes" not in text()
        pairs = all_pairs(spec)
        np.testing.assert_allclose(pairs.outputs.values[:, 0], 2 * values[:, ::-1])
        np.testing.assert_allclose(pairs.inputs.mesh.fractions_along(1), Y**2)

    def test_runs_over_time_are_several_trajectories(self, describe):
        values = fields(count=30).reshape(5, 6, 12, 9)
        coordinates = {"x": X, "y": Y, "time": np.arange(6.0)[::-1]}
        xr.Dataset({"u": (("run", "time", "x", "y"), values)}, coordinates).to_netcdf("d.nc")
        spec = describe("d.nc --input u --output u")
        assert (spec.data.kind, list(spec.input.domain)) == ("trajectories", ["x", "y"])
        assert "The times fall" in text()
        pairs = all_pairs(spec)
        assert len(pairs) == 25
        np.testing.assert_allclose(pairs.outputs.values[0, 0], values[0, -2])

    def test_each_axis_has_its_own_placement(self, describe):
        x, y = (np.arange(12) + 0.5) / 12, np.arange(16) / 16
        values = curves(x)[:, :, None] * heat_pairs(20, 2 * np.pi * y)[0][:, None]
        np.savez("d.npz", a=values, u=2 * values, x=x, y=y)
        axes = describe("d.npz --input a --output u").problem.input.domain.axes
        found = [(a.lower, a.upper, a.placement, a.periodic) for a in axes]
        assert found == [(0, 1, "cells", False), (0, 1, "left", True)]

    @pytest.mark.parametrize("declared", [True, False])
    def test_a_declared_boundary_overrules_the_values(self, describe, declared):
        x = circle(32)
        values = curves(x / 7) if declared else heat_pairs(20, x)[0]
        data = xr.DataArray(values, {"x": ("x", x, {"periodic": str(declared)})}, ("case", "x"))
        xr.Dataset({"a": data, "u": data}).to_netcdf("d.nc")
        assert describe("d.nc --input a --output u").input.periodic is declared

    def test_the_wells_fields_are_vectors_and_tensors(self, describe):
        with h5py.File("w.hdf5", "w") as file:
            file.attrs.update(n_spatial_dims=2, n_trajectories=2)
            for name, line in (("time", np.arange(4.0)), ("y", X), ("x", Y)):
                file[f"dimensions/{name}"] = line
            file["dimensions"].attrs["spatial_dims"] = ["y", "x"]
            for rank, name in enumerate(("p", "v", "s")):
                values = fields(count=8 * 2**rank).reshape(2, 4, 2**rank, 12, 9)
                stored = np.moveaxis(values, 2, -1).reshape(2, 4, 12, 9, *[2] * rank)
                file[f"t{rank}_fields/{name}"] = stored
                file[f"t{rank}_fields/{name}"].attrs.update(sample_varying=True, time_varying=True)
        keys = ("t0_fields/p", "t1_fields/v", "t2_fields/s")
        spec = describe("w.hdf5 " + " ".join(f"--input {key} --output {key}" for key in keys))
        assert spec.input.channels[:3] == ("p", "v_y", "v_x")
        assert spec.input.vectors == {"v": ("v_x", "v_y")}
        assert spec.input.tensors == {"s": ("s_xx", "s_xy", "s_yx", "s_yy")}
        assert all_pairs(spec).inputs.values.shape == (6, 7, 9, 12)

    def test_a_lone_vector_is_one_field(self, describe):
        dimensions = "case", "component", "x", "y"
        values = fields(count=40).reshape(20, 2, 12, 9)
        data = xr.DataArray(values, {"component": ["x", "y"]}, dimensions)
        xr.Dataset({"force": data, "shift": data}).to_netcdf("d.nc")
        (field,) = describe("d.nc --input force --output shift").problem.output.quantities
        assert (field.name, field.channels) == ("shift", (0, 1))

    def test_repeated_options_keep_fields_and_parameters(self, describe):
        a, b, nu = curves(), curves(seed=1), np.linspace(1, 2, 20)
        mu = np.random.default_rng(0).random((20, 6))
        np.savez("d.npz", a=a, b=b, nu=nu, mu=mu, u=a + b, v=a - b)
        spec = describe("d.npz --input nu --input a --input b --input mu --output u --output v")
        assert spec.input.channels[:4] == ("nu", "a", "b", "mu_0")
        assert spec.output.channels == ("u", "v")
        found = all_pairs(spec).inputs.values[:, :, 5]
        np.testing.assert_allclose(found, np.column_stack([nu, a[:, 5], b[:, 5], mu]))

    def test_vectors_beside_an_array_name_its_axes(self, describe):
        values = fields()
        stored = values.swapaxes(1, 2)
        scipy.io.savemat("d.mat", {"a": stored, "u": stored, "X": 3 * X, "Y": Y})
        spec = describe("d.mat --input a --output u")
        assert list(spec.input.domain.items()) == [("x", (0, 3)), ("y", (0, 1))]
        np.testing.assert_allclose(all_pairs(spec).inputs.values[:, 0], values)

    def test_the_arrays_of_meshgrid_name_the_axes_of_a_square(self, describe):
        values = fields(X, X)
        x, y = np.meshgrid(3 * X, X)
        np.savez("d.npz", a=values.swapaxes(1, 2), u=values.swapaxes(1, 2), X=x, Y=y)
        spec = describe("d.npz --input a --output u")
        assert list(spec.input.domain.items()) == [("x", (0, 3)), ("y", (0, 1))]
        np.testing.assert_allclose(all_pairs(spec).inputs.values[:, 0], values)

    def test_a_square_grid_between_two_vectors_is_a_question(self, describe):
        values = fields(X, X)
        np.savez("d.npz", a=values, u=values, x=X, y=2 * X)
        message = describe("d.npz --input a --output u", status=2)
        answer = re.search(r"if y runs along axis 1, give (.*?) \(", message)[1]
        pairs = all_pairs(describe(f"d.npz --input a --output u {answer}"))
        np.testing.assert_allclose(pairs.outputs.values[:, 0], values.swapaxes(1, 2))

    def test_a_vector_of_times_names_the_time_axis(self, describe):
        values = np.moveaxis(fields(X, X, 42).reshape(6, 7, 12, 12), 1, -1)
        np.savez("d.npz", u=values, t=np.arange(7) / 10)
        states = describe("d.npz --input u --output u").data.states
        assert (states.axes, states.coordinates) == (("sample", "x", "y", "time"), {"time": "t"})


class TestTables:
    def test_one_table_holds_both_sides(self, describe):
        table = pd.DataFrame({"id": range(100, 120), "load": np.linspace(1, 2, 20)})
        table["material"] = ["steel", "aluminium"] * 10
        table["stress"] = table["load"] * np.tile([2, 3], 10)
        table.to_csv("d.csv", index=False)
        spec = describe("d.csv --input load --input material --output stress")
        assert spec.input.channels == ("load", "material=aluminium", "material=steel")
        pairs = all_pairs(spec)
        np.testing.assert_allclose(pairs.inputs.values[:2], [[1, 0, 1], [20 / 19, 1, 0]])
        np.testing.assert_allclose(pairs.outputs.values[:, 0], table["stress"])
        assert "names the cases" in describe("d.csv --input id --output stress", status=2)
        assert "--input and --output" in describe("d.csv", status=2)

    def test_a_swept_whole_number_is_data_if_it_is_asked_for(self, describe):
        pd.DataFrame({"layers": range(20), "u": curves()[:, 0]}).to_csv("d.csv", index=False)
        pairs = all_pairs(describe("d.csv --input layers --output u"))
        np.testing.assert_array_equal(pairs.inputs.values[:, 0], range(20))

    def test_many_parameters_keep_their_names_and_unused_columns_are_named(self, describe):
        names = [f"{letter}_size" for letter in "abcdefghijkl"]
        table = pd.DataFrame(np.random.default_rng(0).random((20, 12)), columns=names)
        table["remark"] = [f"note {number}" for number in range(20)]
        table["job_id"] = np.arange(20) * 7
        table.to_csv("p.csv", index=False)
        np.save("u.npy", curves())
        spec = describe("p.csv u.npy")
        assert (spec.input.domain, spec.input.channels) == ({}, tuple(names))
        assert "'remark' is not used" in text()

    @pytest.mark.parametrize(
        ("headers", "ends"), [([f"p{i}" for i in range(12)], (0, 1)), ((5 * X).round(6), (0, 5))]
    )
    def test_a_column_for_each_point_is_a_function(self, describe, headers, ends):
        table = pd.DataFrame(curves(), pd.Index(np.arange(20) * 3, name="id"), headers)
        table.iloc[:, ::-1].to_csv("a.csv")
        (2 * table).iloc[::-1].to_csv("u.csv")
        spec = describe("a.csv u.csv")
        assert spec.input.domain == {"x": ends}
        pairs = all_pairs(spec)
        np.testing.assert_allclose(pairs.inputs.values[:, 0], curves())
        np.testing.assert_allclose(pairs.outputs.values[:, 0], 2 * curves())

    def test_a_pattern_chooses_columns(self, describe):
        table = pd.DataFrame(curves(), columns=[f"u_{i}" for i in range(12)])
        table.assign(load=np.linspace(1, 2, 20)).to_csv("d.csv", index=False)
        pairs = all_pairs(describe("d.csv --input load --output u_*"))
        np.testing.assert_allclose(pairs.outputs.values[:, 0], curves())

    def test_a_row_for_each_case_and_point_gives_functions(self, describe):
        data = xr.DataArray(curves(), {"case": range(20), "x": X}, ("case", "x"))
        xr.Dataset({"a": data, "u": 2 * data}).to_dataframe().to_csv("d.csv")
        pairs = all_pairs(describe("d.csv --input a --output u"))
        np.testing.assert_allclose(pairs.outputs.values[:, 0], 2 * curves())

    def test_names_that_disagree_can_be_joined_by_order(self, init):
        for name, cases in (("a", "abcdefghij"), ("u", "klmnopqrst")):
            pd.DataFrame(curves(count=10), pd.Index(list(cases), name="case")).to_csv(f"{name}.csv")
        assert "--join order" in init("a.csv u.csv", status=2)
        assert init("a.csv u.csv --join order").data.join == "order"


class TestFiles:
    @pytest.fixture
    def values(self):
        values = fields(count=12)
        for number, each in enumerate(values):
            np.save(f"a_{number}.npy", each)
            np.save(f"u_{number}.npy", 2 * each)
            np.savez(f"run{number}.npz", a=each, u=2 * each)
        return values

    @pytest.mark.parametrize("expanded", [False, True])
    @pytest.mark.parametrize(
        ("patterns", "options"), [("a_*.npy u_*.npy", ""), ("run*.npz", "--input a --output u")]
    )
    def test_patterns_work_quoted_or_expanded(self, describe, values, patterns, options, expanded):
        if expanded:
            found = (sorted(map(str, Path().glob(each))) for each in patterns.split())
            patterns = " ".join(name for names in found for name in names)
        pairs = all_pairs(describe(f"{patterns} {options}"))
        np.testing.assert_allclose(pairs.inputs.values[:, 0], values)
        np.testing.assert_allclose(pairs.outputs.values[:, 0], 2 * values)

    def test_a_case_that_one_side_lacks_is_named(self, init, values):
        Path("u_7.npy").unlink()
        assert "'a_7' only in the inputs" in init("a_*.npy u_*.npy", status=2)

    def test_lists_of_files_that_could_be_misread_are_refused(self, describe, values):
        assert "in quotes" in describe("run0.npz run1.npz --input a --output u", status=2)
        assert "in quotes" in describe("a_0.npy a_1.npy u_0.npy", status=2)

    def test_files_that_each_hold_several_samples_are_joined(self, describe):
        for number in range(3):
            np.savez(f"part{number}.npz", a=curves(seed=number), u=curves(seed=number))
        assert all_pairs(describe("part*.npz --input a --output u")).inputs.values.shape[0] == 60

    def test_a_file_that_is_read_is_never_written_over(self, describe):
        np.savez("d.npz", a=curves(), u=curves())
        Path("s").mkdir()
        Path("s/spec.yaml").hardlink_to("d.npz")
        assert "is also an input" in describe("d.npz --input a --output u", status=2)
        assert np.load("d.npz")["a"].shape == (20, 12)

    def test_a_users_text_stays_text(self, describe):
        header = "load\x1b[2J\u2028data: {kind: x} #"
        notes = {"a\nencoder: 1": [f"n{number}" for number in range(20)]}
        table = pd.DataFrame({header: curves()[:, 5], "null": curves()[:, 0], **notes})
        table.to_csv("~my data: #1.csv", index=False)
        np.save("u.npy", curves())
        spec = describe("'~my data: #1.csv' u.npy")
        assert spec.input.channels == tuple(
            all_pairs(spec).inputs.labels.arrays[0].headers["channel"]
        )
        assert text().replace("\n", "").isprintable()
