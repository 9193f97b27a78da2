import json

import numpy as np
import pytest
import scipy.io

import banach
from support import circle, heat_pairs, relative


def drafted(cli, folder, *arguments, status=0):
    result = cli(
        "init", *arguments, "--minutes=0", "--out", folder / "s" / "spec.yaml", status=status
    )
    return result.stderr if status else banach.load_spec(folder / "s" / "spec.yaml")


def test_a_square_mat_file_with_samples_last_goes_from_inspect_to_predict(cli, tmp_path):
    x = np.linspace(0, 2 * np.pi, 40)
    inputs, outputs = heat_pairs(40, x)
    scipy.io.savemat(
        path := tmp_path / "my data: #1.mat",
        {"f": inputs.T, "u": outputs.T, "x": x, "about": "text"},
    )

    arrays = {
        each["key"]: each for each in json.loads(cli("inspect", path, "--json").stdout)["arrays"]
    }
    assert arrays["x"]["note"] == "coordinates, evenly spaced"
    assert (arrays["f"]["shape"], arrays["f"]["greatest"]) == ([40, 40], inputs.max())

    spec = drafted(cli, tmp_path, path, "--input=f", "--output=u")
    assert (spec.data.output.axes, spec.approximator.kind) == (("x", "sample"), "linear")
    assert (spec.input.periodic, spec.input.grid) == (True, "nodes")
    assert spec.input.domain["x"] == pytest.approx((0, 2 * np.pi), abs=1e-3)
    assert "already exists" in drafted(cli, tmp_path, path, "--input=f", "--output=u", status=2)

    banach.train(spec, tmp_path / "model")
    cli(
        "predict",
        tmp_path / "model",
        "--input",
        path,
        "--axes=x,sample",
        "--out",
        tmp_path / "u.npy",
    )
    assert relative(np.load(tmp_path / "u.npy"), outputs) < 1e-8


def test_a_nonlinear_problem_in_two_files_gets_the_kernel(cli, tmp_path):
    parameters = np.linspace(0.5, 2, 50)
    np.savetxt(tmp_path / "p.csv", parameters)
    np.save(tmp_path / "u.npy", np.exp(parameters[:, None] * np.sin(circle(30))))
    spec = drafted(cli, tmp_path, tmp_path / "p.csv", tmp_path / "u.npy")
    assert (spec.problem.input.form, spec.approximator.kind) == ("scalars", "kernel")


def test_axes_that_are_truly_ambiguous_are_asked_for(cli, tmp_path):
    smooth = np.sin(np.add.outer(np.linspace(0, 1, 30), np.linspace(0, 2, 30)))
    np.savez(path := tmp_path / "d.npz", a=smooth, u=smooth**2)
    options = path, "--input=a", "--output=u"
    assert "--input-axes sample,x" in drafted(cli, tmp_path, *options, status=2)
    assert "--output-axes" in drafted(cli, tmp_path, *options, "--input-axes=x,sample", status=2)
    assert drafted(cli, tmp_path, *options, "--input-axes=x,sample", "--output-axes=x,sample")


def test_shuffled_coordinates_make_a_point_cloud(cli, tmp_path):
    x = np.random.default_rng(0).permutation(circle(30))
    inputs, outputs = heat_pairs(20, x)
    np.savez(path := tmp_path / "d.npz", a=inputs, u=outputs, x=x)
    spec = drafted(cli, tmp_path, path, "--input=a", "--output=u", "--input-axes=sample,x")
    assert spec.problem.input.layout == spec.problem.output.layout == "points"


@pytest.mark.parametrize(
    ("files", "options", "limit"),
    [
        (["greenlearning/helmholtz.mat"], ["--input=F", "--output=U"], 1e-4),
        (
            ["poisson_notch/poisson_test_ls_0.5_5082.npz"],
            ["--input=X_test0", "--output=y_test"],
            1e-4,
        ),
        (["smithers_airfoil/params.npy", "smithers_airfoil/snapshots_p_airfoil.npy"], [], 0.005),
        (
            ["iris_climate/ostia_monthly.nc"],
            ["--input=surface_temperature", "--output=surface_temperature"],
            0.003,
        ),
    ],
    ids=["helmholtz", "poisson", "airfoil", "ostia"],
)
def test_real_files_draft_specs_that_train(cli, shared_data, tmp_path, files, options, limit):
    banach.train(
        drafted(cli, tmp_path, *(shared_data / f for f in files), *options), tmp_path / "model"
    )
    assert banach.evaluate(tmp_path / "model").relative_l2 < limit
