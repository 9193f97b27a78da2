"""The method that `banach init` chooses, and drafts that train as they are."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from drafts import X, Y, curves

import banach
from banach.tools.draft import selection
from support import circle, heat_pairs, relative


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
