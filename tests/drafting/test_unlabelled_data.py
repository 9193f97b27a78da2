"""`banach init` with no labels: a guess that could be wrong is a question."""

import h5py
import numpy as np
import pytest
from drafts import X, all_pairs, curves, fields, first_answer

from support import circle, heat_pairs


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


def test_a_real_value_that_looks_like_a_fill_value_can_be_kept(init):
    values = curves()
    values[0, 3] = 999
    np.savez("d.npz", a=values, u=curves())
    assert "--missing" in init("d.npz --input a --output u", status=2)
    assert all_pairs(init("d.npz --input a --output u --missing -77")).inputs.values.max() == 999
