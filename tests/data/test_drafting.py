"""`banach init`: labels decide, and a guess that could be wrong is a question."""

import json
import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr

import banach
from banach.tools.draft import draft, selection
from banach.tools.draft.selection import Selection
from support import RIDGE, circle, heat_pairs, relative

X, Y = np.linspace(0, 1, 12), np.linspace(0, 1, 9)


def fields(x=X, y=Y, count=20, seed=0):
    """Smooth functions of shape (count, len(x), len(y)) that are not periodic."""
    amplitudes = np.random.default_rng(seed).standard_normal((count, 3, 3))
    powers = np.arange(3)[:, None]
    return np.einsum("nij,ix,jy->nxy", amplitudes, x**powers, y**powers)


def curves(x=X, count=20, seed=0):
    return fields(x, np.ones(1), count, seed)[..., 0]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def init(cli):
    """Runs `init`, and gives the spec or, for the status 2, the message."""

    def run(line, *more, status=0):
        options = "--minutes=0", "--overwrite", "--out", "s/spec.yaml"
        result = cli("init", *shlex.split(line), *options, *more, status=status)
        return result.stderr if status else banach.load_spec("s/spec.yaml")

    return run


@pytest.fixture
def describe(init, monkeypatch):
    """The same with no cross-validation, for the tests of how data are read."""
    monkeypatch.setattr(draft, "choose_method", lambda *_: Selection(RIDGE, {"linear": 0}))
    return init


def all_pairs(spec):
    """Every pair, as the drafted spec's source reads it."""
    return spec.data.model_copy(update={"test": 0}).training_pairs(spec.problem)


def first_answer(message):
    """The options in the first example of a hint."""
    return re.search(r"give ((--\S+ [^\s;]+ ?)+)", message)[1]


def text():
    return Path("s/spec.yaml").read_text()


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


class TestNoLabels:
    @pytest.mark.parametrize(
        "values", [curves(), fields(), fields(X, X)], ids=["1D", "2D", "square"]
    )
    def test_plain_arrays_need_no_options_and_their_grid_is_unknown(self, describe, values):
        np.savez("d.npz", a=values, u=values**2)
        spec = describe("d.npz --input a --output u")
        assert spec.input.grid == "unknown"
        np.testing.assert_array_equal(all_pairs(spec).inputs.values[:, 0], values)

    def test_options_settle_the_grid(self, describe):
        np.savez("d.npz", a=fields(), u=fields())
        spec = describe("d.npz --input a --output u --grid x=cells,y=left --periodic y")
        found = [(axis.placement, axis.periodic) for axis in spec.problem.output.domain.axes]
        assert (found, spec.problem.input.is_placed) == ([("cells", False), ("left", True)], True)
        assert "no axis 'q'" in describe("d.npz --input a --output u --periodic q", status=2)

    @pytest.mark.parametrize(
        ("x", "basis", "grid"),
        [
            (np.linspace(0, 1, 33), np.sin, None),
            ((np.arange(32) + 0.5) / 32, np.sin, "unknown"),
            ((np.arange(32) + 0.5) / 32, lambda angle: np.cos(2 * angle), "unknown"),
            (np.linspace(0, 1, 33), lambda angle: np.sin(2 * angle + angle[:, 1:2] * 9), "nodes"),
        ],
        ids=["held ends", "cell centres", "mirrored cell centres", "repeated end"],
    )
    def test_only_some_values_prove_a_grid(self, describe, x, basis, grid):
        waves = basis(np.pi * np.arange(1, 4)[:, None] * x)
        values = np.random.default_rng(0).standard_normal((20, 3)) @ waves
        np.savez("d.npz", a=values, u=values)
        assert describe("d.npz --input a --output u").input.grid == grid

    def test_samples_that_may_be_last_are_a_question_with_a_right_example(self, describe):
        np.savez("d.npz", a=curves().T, u=2 * curves().T)
        answer = first_answer(describe("d.npz --input a --output u", status=2))
        pairs = all_pairs(describe(f"d.npz --input a --output u {answer}"))
        np.testing.assert_allclose(pairs.outputs.values[:, 0], 2 * curves())

    def test_unequal_counts_never_make_the_points_the_samples(self, describe):
        np.savez("d.npz", a=curves(count=20), u=curves(count=19))
        assert "make their numbers equal" in describe("d.npz --input a --output u", status=2)

    def test_a_few_samples_are_not_taken_for_channels(self, init):
        np.savez("d.npz", a=curves(count=3), u=curves(count=3))
        assert "at least 5 pairs" in init("d.npz --input a --output u", status=2)

    def test_axes_that_are_truly_ambiguous_are_asked_for(self, describe):
        smooth = np.sin(np.add.outer(np.linspace(0, 1, 30), np.linspace(0, 2, 30)))
        np.savez("d.npz", a=smooth, u=smooth**2)
        line = "d.npz --input=a --output=u"
        assert "--input-axes sample,x" in describe(line, status=2)
        assert "--output-axes" in describe(f"{line} --input-axes=x,sample", status=2)
        assert describe(f"{line} --input-axes=x,sample --output-axes=x,sample")

    @pytest.mark.parametrize(
        ("order", "expected"),
        [
            ((0, 1, 2, 3, 4), "sample,time,x,y,channel"),
            ((0, 2, 3, 1, 4), "sample,x,y,time,channel"),
        ],
    )
    def test_the_example_for_unnamed_trajectories_is_right(self, describe, order, expected):
        start = fields(X, X, 8).reshape(4, 1, 2, 12, 12)
        values = np.moveaxis(start * np.linspace(1, 2, 7)[:, None, None, None], 2, -1)
        np.save("u.npy", values.transpose(order))
        answer = first_answer(describe("u.npy", status=2))
        assert answer.split() == ["--input-axes", expected]
        assert describe(f"u.npy {answer}").input.channels == 2

    def test_quantities_of_unlike_sizes_are_not_taken_for_points(self, describe):
        scales = [1e9, 1, 1e-3, 50, 1e5, 2]
        np.savez("d.npz", a=np.random.default_rng(0).random((20, 6)) * scales, u=curves())
        spec = describe("d.npz --input a --output u")
        assert (spec.input.domain, spec.input.channels) == ({}, 6)

    def test_an_undeclared_fill_value_is_asked_about(self, init):
        values = fields()
        values[:, :2, :2] = -999
        np.savez("d.npz", a=fields(), u=values)
        assert "--missing" in init("d.npz --input a --output u", status=2)
        spec = init("d.npz --input a --output u --missing -999")
        assert (spec.input.masked, spec.output.masked) == (False, True)
        assert (spec.data.input.missing, spec.data.output.missing) == (None, -999)


class TestPoints:
    points = np.random.default_rng(0).random((60, 2))
    parameters = np.random.default_rng(1).random((20, 2))
    values = parameters @ np.sin(3 * points.T)

    def test_two_arrays_of_coordinates_are_points(self, describe):
        x, y = self.points.T
        np.savez("d.npz", x=x, y=y, mu=self.parameters, u=self.values)
        mesh = all_pairs(describe("d.npz --input mu --output u")).outputs.mesh
        np.testing.assert_allclose(mesh.coordinates, self.points.T)

    def test_a_file_beside_is_used_only_if_the_values_are_smooth_at_its_points(self, describe):
        np.save("p.npy", self.parameters)
        np.save("u.npy", self.values)
        np.save("other.npy", self.points[::-1])
        assert describe("p.npy u.npy").data.output.points is None
        assert describe("p.npy u.npy --output-points other.npy").data.output.points
        np.save("right.npy", self.points)
        assert describe("p.npy u.npy").data.output.points.file.name == "right.npy"

    def test_other_functions_on_the_same_line_are_not_points(self, describe):
        x = np.linspace(0, 1, 60)
        np.savez("d.npz", mu=self.parameters, u=curves(x), rest=np.column_stack([x**2, np.cos(x)]))
        assert describe("d.npz --input mu --output u").data.output.points is None

    def test_shuffled_coordinates_make_a_point_cloud(self, describe):
        x = np.random.default_rng(0).permutation(circle(30))
        inputs, outputs = heat_pairs(20, x)
        np.savez("d.npz", a=inputs, u=outputs, x=x)
        spec = describe("d.npz --input=a --output=u")
        assert spec.problem.input.layout == spec.problem.output.layout == "points"

    def test_groups_of_unequal_sizes_are_clouds_or_refused(self, describe):
        with h5py.File("d.h5", "w") as file:
            for number in range(20):
                file[f"{number}/mu"] = self.parameters[number]
                file[f"{number}/u"] = self.values[number, : 40 + number]
        assert "unequal sizes" in describe("d.h5 --input */mu --output */u", status=2)
        with h5py.File("d.h5", "a") as file:
            for number in range(20):
                file[f"{number}/xy"] = self.points[: 40 + number]
        spec = describe("d.h5 --input */mu --output */u")
        assert (all_pairs(spec).outputs.mesh.per_sample, spec.output.masked) == (True, False)


class TestMethod:
    def test_a_square_mat_file_with_samples_last_goes_from_init_to_predict(self, cli, init):
        x = np.linspace(0, 2 * np.pi, 40)
        inputs, outputs = heat_pairs(40, x)
        scipy.io.savemat(
            "my data: #1.mat", {"f": inputs.T, "u": outputs.T, "x": x, "about": "text"}
        )
        spec = init("'my data: #1.mat' --input=f --output=u")
        assert (spec.data.output.axes, spec.approximator.kind) == (("x", "sample"), "linear")
        assert (spec.input.periodic, spec.input.grid) == (True, "nodes")
        assert spec.input.domain["x"] == pytest.approx((0, 2 * np.pi), abs=1e-8)
        assert "already exists" in cli("init", "d.mat", "--out=s/spec.yaml", status=2).stderr

        banach.train(spec, "model")
        cli("predict", "model", "--input", "my data: #1.mat", "--axes=x,sample", "--out", "u.npy")
        assert relative(np.load("u.npy"), outputs) < 1e-8

    def test_an_output_with_no_coordinates_is_predicted_on_its_own_grid(self, cli, init):
        np.save("a.npy", curves(X))
        np.save("u.npy", curves(Y))
        banach.train(init("a.npy u.npy"), "model")
        cli("predict", "model", "--input", "a.npy", "--out", "found.npy")
        assert relative(np.load("found.npy"), curves(Y)) < 1e-8

    def test_the_choice_depends_on_neither_units_nor_offsets(self, cli):
        parameters = np.linspace(0.5, 2, 30)
        outputs = np.exp(parameters[:, None] * np.sin(circle(16)))
        results = []
        for scale, offset in ((1, 0), (1e-3, 101325)):
            np.savetxt("p.csv", parameters / scale)
            np.save("u.npy", scale * outputs + offset)
            result = cli("init", "p.csv", "u.npy", "--minutes=0", "--json", "--overwrite")
            results.append(json.loads(result.stdout)["cross_validation"])
            spec = banach.load_spec("spec.yaml")
            assert (spec.problem.input.form, spec.approximator.kind) == ("scalars", "kernel")
        assert list(results[0]) == ["linear", "kernel"]
        assert results[1] == pytest.approx(results[0], rel=1e-3, abs=1e-4)

    def test_failures_are_reported_and_an_offset_does_not_pass_for_exactness(
        self, cli, monkeypatch
    ):
        def train(spec, **options):
            if spec.approximator.trainable:
                raise banach.BanachError("training diverged")
            return banach.train(spec, **options)

        monkeypatch.setattr(selection, "train", train)
        np.savez("d.npz", a=curves(), u=1e8 + np.cos(3 * curves()))
        result = json.loads(cli("init", "d.npz", "--input=a", "--output=u", "--json").stdout)
        assert result["failures"] == dict.fromkeys(["PCA-Net", "fno"], "training diverged")
        assert "fno failed: training diverged" in Path("spec.yaml").read_text().replace("\n#", "")

    @pytest.mark.parametrize(
        ("files", "options", "limit"),
        [
            (["greenlearning/helmholtz.mat"], "--input=F --output=U", 1e-4),
            (
                ["smithers_airfoil/params.npy", "smithers_airfoil/snapshots_p_airfoil.npy"],
                "",
                0.005,
            ),
            pytest.param(
                ["poisson_notch/poisson_test_ls_0.5_5082.npz"],
                "--input=X_test0 --output=y_test",
                1e-4,
                marks=pytest.mark.slow,
            ),
            pytest.param(
                ["iris_climate/ostia_monthly.nc"],
                "--input=surface_temperature --output=surface_temperature",
                0.003,
                marks=pytest.mark.slow,
            ),
        ],
        ids=["helmholtz", "airfoil", "poisson", "ostia"],
    )
    def test_real_files_draft_specs_that_train(self, init, shared_data, files, options, limit):
        banach.train(init(options, *(shared_data / file for file in files)), "model")
        assert banach.evaluate("model").relative_l2 < limit
