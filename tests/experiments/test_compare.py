import json
from types import SimpleNamespace

import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import banach
from banach.tools.experiments.comparison import ComparedMethod, ranked

SMALL = ["--set=data.samples=30", "--set=data.test_samples=5", "--set=data.resolution=16"]


def variant(folder, name, **sections):
    spec = {"input": {"domain": {"x": [0, 1]}, "periodic": True}, "data": "burgers"}
    stages = {"encoder": "pca", "approximator": "linear", "decoder": "pca"}
    (folder / f"{name}.json").write_text(json.dumps(spec | stages | sections))
    return folder / f"{name}.json"


@pytest.mark.slow
def test_a_failing_method_loses_nothing_and_a_repeat_reuses_the_runs(cli, tmp_path):
    wild = {"optimizer": "adamw", "learning_rate": 1e9}
    specs = [
        variant(tmp_path, "wild", approximator="mlp", training=wild),
        variant(tmp_path, "_$r^"),
        "kernel",
    ]
    command = ["compare", *specs, "--problem=burgers", "--out", tmp_path, "--seeds=2", *SMALL]
    command += ["--resolution=16", "--resolution=24"]

    result = cli(*command, "--json", status=1)
    wild, ridge, kernel = json.loads(result.stdout)["methods"]
    assert "diverged" in wild["failures"]["0"]
    for method in (ridge, kernel):
        first, second = (
            [score["relative_l2"] for score in run["scores"]] for run in method["runs"]
        )
        assert first == second  # a closed form has no use for a seed
        assert max(first + second) < 0.8
    image = imread(tmp_path / "error-by-resolution.png")[..., :3]
    widths = [(abs(image - to_rgb(f"C{n}")) < 0.2).all(-1).any(0).mean() for n in range(3)]
    assert [width > 0.3 for width in widths] == [True, True, False]  # a line for each that finished

    weights = tmp_path / "kernel" / "seed-1" / "weights.safetensors"
    written = weights.stat().st_mtime_ns
    table = cli(*[part for part in command if part != specs[0]]).stdout
    assert weights.stat().st_mtime_ns == written
    assert all(text in table for text in ("_$r^", "error at 24", "inference", "training mean"))


def test_specs_on_different_data_are_refused(cli, tmp_path):
    result = cli("compare", "kernel", variant(tmp_path, "ridge"), "--out", tmp_path / "o", status=2)
    assert "input.domain.x was" in result.stderr
    assert not (tmp_path / "o").exists()


def test_the_results_do_not_replace_a_spec(cli, tmp_path):
    spec = variant(tmp_path, "comparison")
    for arguments in ([spec], ["kernel", "--problem", spec]):
        result = cli("compare", *arguments, "--out", tmp_path, status=2)
        assert "is also an input" in result.stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kernel", {"minutes": -1}, "training.minutes"),
        ("kernel", {"seeds": 0}, "1 or more"),
        ("../kernel", {}, "a folder's"),
    ],
)
def test_a_mistake_in_python_is_refused_before_any_training(tmp_path, name, options, message):
    with pytest.raises(banach.BanachError, match=message):
        banach.compare({name: banach.load_spec("kernel")}, tmp_path / "o", **options)
    assert not (tmp_path / "o").exists()


def test_differences_within_the_seeds_scatter_are_not_ranked():
    def method(name, *errors):
        runs = [SimpleNamespace(scores=[SimpleNamespace(relative_l2=each)]) for each in errors]
        return ComparedMethod(name, runs)

    methods = [method("c", 3, 3.1, 3.2), method("b", 0.9, 1.1, 1.3), method("a", 0.8, 1, 1.2)]
    found = [(rank, each.name) for rank, each in ranked([*methods, method("failed")])]
    assert found == [(1, "a"), (1, "b"), (3, "c")]
    assert [rank for rank, _ in ranked([method("a", 1), method("b", 9)])] == [None, None]


def test_resolutions_that_the_plot_cannot_tell_apart_are_refused(tmp_path):
    small = ["data.samples=2", "data.test_samples=2", "data.solver_resolution=33"]
    specs = {name: banach.load_spec("darcy", small) for name in "ab"}
    with pytest.raises(banach.BanachError, match="differ on the first axis"):
        banach.compare(specs, tmp_path, resolutions=[(17, 17), (17, 33)])
