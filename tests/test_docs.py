"""The manual's links lead somewhere, and its code runs as it is written."""

import importlib
import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pytest
import xarray as xr

import banach
from banach.spec.candidates import candidates_for
from banach.testing import assert_laws, verdicts_on
from banach.training import augmented
from support import CIRCLE, RIDGE, circle, heat_pairs, relative

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
EXAMPLES = DOCS / "examples"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md")), *sorted(EXAMPLES.glob("*.md"))]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(DOCS / "make_reference.py")
    written = generator["PAGE"].read_text(encoding="utf-8")
    assert written == generator["render"](), "run: python docs/make_reference.py"


def test_the_api_page_lists_every_public_name():
    listed = re.findall(r"::: banach\.(\w+)", (DOCS / "api.md").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(banach.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_whole_specs_are_valid(page):
    if page.name == "plugin-roles.md":
        return  # its spec needs its plugin, and is trained below
    for text in blocks(page, "yaml"):
        if text.startswith("input:"):
            Path("spec.yaml").write_text(text)
            banach.load_spec("spec.yaml")


@pytest.mark.slow
def test_the_tutorial_runs_as_written(cli):
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
        elif language == "yaml":
            Path("string.yaml").write_text(code)
        else:
            for line in code.splitlines():
                cli(*shlex.split(line)[1:])
    assert Path("u.npy").exists()


@pytest.mark.slow
def test_the_python_page_runs_as_written():
    names = {}
    exec("\n".join(blocks(DOCS / "python.md", "python")), names)
    assert names["score"].ratio_to_mean < 0.2
    assert names["coarse"].shape == (3, 17)
    assert Path("report.html").exists()
    edited = banach.load("edited-model")
    assert edited(np.zeros(65)).var() < names["model"](np.zeros(65)).var()
    assert edited.interval(0.9) > 0


@pytest.mark.slow
def test_both_exports_run_as_the_page_shows():
    banach.train({"input": CIRCLE, **RIDGE}, data=heat_pairs(40, circle(32))).export("model")
    inputs, outputs = heat_pairs(3, circle(32), seed=1)
    np.save("new.npy", inputs)
    onnx, stablehlo = blocks(DOCS / "export.md", "python")
    for code in (onnx, stablehlo):
        names = {}
        exec(code, names)
        assert relative(names["outputs"], outputs) < 1e-3


def run_example(name):
    """Run a worked example, check that it draws its picture, and give its variables."""
    with jax.numpy_dtype_promotion("standard"):  # a user's setting, which Optax needs
        names = runpy.run_path(f"{EXAMPLES}/{name.replace('-', '_')}.py")
    assert names["plt"].imread(f"{name}.png").std() > 0
    names["plt"].close("all")
    return names


@pytest.mark.parametrize("page", sorted(EXAMPLES.glob("*.md")), ids=lambda page: page.name)
def test_an_example_page_quotes_its_script(page):
    script = (EXAMPLES / f"{page.stem.replace('-', '_')}.py").read_text(encoding="utf-8")
    assert [code for code in blocks(page, "python") if code not in script] == []


@pytest.mark.slow
def test_the_netcdf_example():
    assert run_example("labelled-netcdf")["error"] < 2e-3
    written = xr.load_dataarray("predicted.nc")
    assert (written.name, written.units, written.dims) == ("warming", "K", ("run", "lon", "lat"))


@pytest.mark.slow
def test_the_table_example():
    assert run_example("parameter-table")["error"] < 0.02


@pytest.mark.slow
def test_the_forecast_example():
    last = run_example("forecast")["score"].by_step[-1]
    assert last.relative_l2 < last.linear / 3


@pytest.mark.slow
def test_the_fine_tuning_example():
    errors = run_example("fine-tuning")["errors"]
    assert errors["fine-tuned"] < errors["from nothing"] / 2


@pytest.mark.slow
def test_the_inverse_design_example():
    names = run_example("inverse-design")
    assert names["error"] < 0.02 < names["losses"][0] ** 0.5


@pytest.mark.slow
def test_the_mesh_example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["example", "--plates", "30", "--epochs", "40"])
    assert run_example("vtu-to-paraview")["error"] < 0.2  # the mean field's error is 0.28


def test_the_mesh_examples_solver_gives_the_stress_at_a_small_round_hole():
    """Kirsch's factor is 3, less the sideways pull that the rollers add."""
    generator = runpy.run_path(str(EXAMPLES / "holed_plates.py"))
    plate = generator["Plate"](np.array([100, 50]), 3 * np.eye(2), 10, "steel", 32, 12)
    mesh = generator["graded_mesh"](plate, np.random.default_rng(0))
    assert generator["von_mises"](plate, *mesh).max() == pytest.approx(10 * (3 - 0.29), rel=0.01)


@pytest.fixture(scope="module")
def plugin_folder(tmp_path_factory):
    """The code of the roles page, laid out as an installed distribution."""
    folder = tmp_path_factory.mktemp("plugin")
    code = "\n\n".join(blocks(DOCS / "plugin-roles.md", "python"))
    (folder / "role_examples.py").write_text(code, encoding="utf-8")
    info = folder / "role_examples-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: role-examples\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[banach]\nroles = role_examples\n")
    yield folder
    sys.modules.pop("role_examples", None)


@pytest.fixture
def roles(plugin_folder, monkeypatch):
    monkeypatch.syspath_prepend(plugin_folder)
    banach.installed.cache_clear()
    assert banach.installed().faults == ()
    yield importlib.import_module("role_examples")
    banach.installed.cache_clear()


def roles_spec():
    Path("spec.yaml").write_text(blocks(DOCS / "plugin-roles.md", "yaml")[0])
    return banach.load_spec("spec.yaml")


def test_the_roles_page_covers_every_role(roles):
    shown = {component.role for component in roles.banach_components()}
    assert shown == {entry.component.role for entry in banach.installed()}


def test_the_role_examples_train_read_and_write(roles, cli):
    spec = roles_spec()
    model = banach.train(spec, "model")
    assert model.evaluate().relative_l2 < 0.1
    assert len(model.history) < model.spec.training.epochs  # the observer stopped it
    assert "mean" in model.history[-1].terms
    assert "diagonal" in [each.name for each in candidates_for(spec.problem, model.sampling)]

    wave = np.cos(2 * np.pi * np.linspace(0, 1, 64))
    np.array([wave, -wave], "<f4").tofile("new.raw")
    cli("predict", "model", "--input", "new.raw", "--out", "u.json")
    written = xr.Dataset.from_dict(json.loads(Path("u.json").read_text()))
    (predicted,) = written.filter_by_attrs(role="prediction").values()
    assert relative(predicted[0], wave * np.exp(-0.04 * np.pi**2)) < 0.2


def test_the_example_source_symmetry_and_measure(roles):
    problem = roles_spec().problem
    pairs = roles.Ramps().training_pairs(problem)
    scaled = augmented(pairs, problem, (roles.Scaling(),), 0)
    assert relative(scaled.inputs.values, pairs.inputs.values) > 0.1
    x = np.linspace(0, 1, 33)
    assert relative(scaled.outputs.values, scaled.inputs.values * x / 2) < 1e-6
    assert roles.Ramps().test_pairs(problem, (9,)).outputs.values.shape == (3, 1, 9)

    spec = banach.load_spec("burgers", ["data.initial=coin-flips", "data.samples=2"])
    norms = spec.data.training_pairs(spec.problem).inputs.norms
    assert norms == pytest.approx(0.1 * 6**0.5, rel=1e-3)


@pytest.mark.slow
def test_the_example_stages_and_source_obey_their_laws(roles):
    stages = roles.CosineEncoder(), roles.Diagonal(), roles.CosineDecoder()
    assert_laws(*stages, roles.Rod(), space={"domain": {"x": [0, 1]}})


@pytest.mark.slow
def test_the_example_law_tells_odd_from_not_odd(roles, monkeypatch):
    monkeypatch.setattr(roles.Diagonal, "claims", lambda self, site: ["odd"])
    stages = roles.CosineEncoder(), roles.Diagonal(), roles.CosineDecoder()
    assert_laws(*stages, law="odd")

    class Square(banach.ApproximatorModule):
        def __call__(self, encoded):
            return encoded**2

    monkeypatch.setattr(roles.Diagonal, "build", lambda self, site, key: Square())
    assert [verdict.status for verdict in verdicts_on(*stages, law="odd")] == ["failed"]


@pytest.mark.slow
def test_the_example_error_parts_reach_the_diagnosis(roles):
    model = banach.train(roles_spec())
    doubled = roles.Gains(2 * model.approximator.gains)
    imitation = roles.Imitation(doubled, model.approximator)
    diagnosis = eqx.tree_at(lambda m: m.operator.approximator, model, imitation).diagnose()
    assert [part.name for part in diagnosis.parts] == ["network error", "truncation error"]
    assert diagnosis.bottleneck == "approximator"


@pytest.mark.slow
def test_the_example_hamiltonian_and_solver(roles):
    overrides = [
        "data={kind: hamilton-jacobi, hamiltonian: relativistic, time: 0.3}",
        "data.samples=2",
        "data.test_samples=2",
        "data.resolution=64",
        "approximator={kind: exact-flow, solver: midpoint}",
    ]
    assert banach.train("caustic", overrides=overrides).evaluate().relative_l2 < 1e-5
