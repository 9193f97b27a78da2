"""Training with no solved pair, or with some beside unsolved inputs."""

import logging

import numpy as np
import pytest
from closed_forms import DEEPONET, LINE, SPACE_TIME, SQUARE, sampled, spec_of

import banach
from banach import Grid, SpecError
from banach.data import Functions
from banach.geometry import repeated
from banach.operator import apply_to_all
from banach.spaces import Axis, Domain
from support import RIDGE, Interrupt, relative

X = np.linspace(0, 1, 33)
WAVENUMBERS = np.pi * np.array([[0.5], [1.5], [2.5]])
ROD = {"x_min": "u = 300", "x_max": "u_x = 0"}
SMALL = {
    "encoder": {"kind": "pca", "components": 3},
    "approximator": {"kind": "mlp", "width": 16, "layers": 1},
    "decoder": {"kind": "pca", "components": 3},
}


def rods(count, seed):
    """Heat sources g, and the temperatures u with −u″ = g, u(0) = 300 and u′(1) = 0."""
    amplitudes, waves = (
        np.random.default_rng(seed).standard_normal((count, 3)),
        np.sin(WAVENUMBERS * X),
    )
    return 100 * amplitudes @ waves, 300 + 100 * amplitudes @ (waves / WAVENUMBERS**2)


def rod_spec(folder, pairs=0, equation="-u_xx = g", epochs=25):
    (g, u), unsolved = rods(max(pairs, 1), seed=0), rods(200, seed=1)[0]
    np.savez(folder / "rods.npz", g=g, u=u, unsolved=unsolved)
    g, u, unsolved = (
        {"file": str(folder / "rods.npz"), "key": key} for key in ("g", "u", "unsolved")
    )
    data = {"input": g, "output": u, "unsolved": unsolved} if pairs else {"input": unsolved}
    training = {"epochs": epochs, "learning_rate": 0.02}
    return spec_of(
        [equation], ROD, LINE, LINE, **SMALL, data={"kind": "files", **data}, training=training
    )


def error_of(model):
    g, u = rods(20, seed=2)
    grid = model.operator.sampling.input
    found = apply_to_all(model.operator, Functions(g[:, None], grid), grid)[:, 0]
    return relative(found - 300, u - 300)


@pytest.fixture(scope="module")
def unsolved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rods")
    spec = rod_spec(folder, epochs=100)
    return spec, folder / "model", banach.train(spec, folder / "model", quiet=True)


@pytest.mark.slow
def test_it_learns_with_no_solved_pair_and_knows_its_error(unsolved):
    _, folder, model = unsolved
    assert error_of(banach.load(folder)) < 0.01

    # The estimate is for a few of the unsolved inputs, so it is compared with their true errors.
    g, u = rods(200, seed=1)
    errors = np.std(model.predict(g).reshape(u.shape) - u, axis=1) / np.std(u, axis=1)
    last = model.metadata.history[-1]
    assert np.median(errors) / 3 < last.validation_error < 5 * np.median(errors)
    assert set(last.terms) == {"equation", "x_max: u_x"}


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(unsolved, tmp_path):
    spec, _, model = unsolved
    with pytest.raises(KeyboardInterrupt):
        banach.train(spec, tmp_path / "model", observers=[Interrupt(at=3)], quiet=True)
    assert error_of(banach.train(spec, tmp_path / "model", resume=True, quiet=True)) == error_of(
        model
    )


@pytest.mark.slow
def test_a_few_pairs_gain_from_the_equation(tmp_path):
    spec = rod_spec(tmp_path, pairs=10)
    alone = banach.train(spec, overrides=["training.objective=supervised", "training.epochs=600"])
    model = banach.train(spec, quiet=True)
    assert set(model.metadata.history[-1].terms) == {"u", "equation", "x_max: u_x"}
    assert error_of(model) < error_of(alone) / 3


@pytest.mark.slow
def test_an_equation_that_the_pairs_contradict_does_little_harm(tmp_path):
    model = banach.train(rod_spec(tmp_path, pairs=200, equation="-1.1*u_xx = g"), quiet=True)
    assert error_of(model) < 0.02


@pytest.mark.slow
def test_with_no_unsolved_input_it_says_so_and_the_conditions_still_hold(tmp_path, caplog):
    spec = rod_spec(tmp_path, pairs=20, epochs=1)
    del spec["data"]["unsolved"]
    with caplog.at_level(logging.WARNING):
        model = banach.train(spec, overrides=["training.optimizer=adamw"], quiet=True)
    assert "no unsolved inputs" in caplog.text
    grid = model.operator.sampling.input
    found = apply_to_all(model.operator, Functions(rods(2, seed=3)[0][:, None], grid), grid)
    assert (found[:, 0, 0] == 300).all()


@pytest.mark.slow
def test_darcy_learns_from_inputs_that_its_source_does_not_solve():
    small = ["data.resolution=17", "data.solver_resolution=65", "data.test_samples=5"]
    small += ["approximator.layers=1", "encoder.width=6", "training.epochs=1"]
    model = banach.train("physics-darcy", overrides=small, quiet=True)
    assert model.evaluate().relative_l2 < 0.15


@pytest.mark.slow
def test_an_equation_that_gives_no_first_estimate_is_refused(tmp_path):
    spec = rod_spec(tmp_path, equation="u*u_xx = g")
    spec["physics"]["conditions"] = {"boundary": "u = 0"}
    with pytest.raises(banach.BanachError, match="training cannot start"):
        banach.train(spec, quiet=True)


HEAT = ["u_t = u_xx + g"], {"t_min": "u = 0", "boundary": "u = 0"}


@pytest.mark.parametrize(
    ("sections", "kind"),
    [
        (spec_of(*HEAT), "differences"),
        (spec_of(HEAT[0], {"t_min": "u = 0"}, spaces={"periodic": ["x"]}), "spectral"),
        (spec_of(*HEAT, **DEEPONET), "automatic"),
        (
            spec_of(*HEAT, **DEEPONET | {"decoder": {"kind": "trunk", "activation": "relu"}}),
            "differences",
        ),
        (spec_of(["div(g*grad(u)) = 1"], {"boundary": "u = 0"}, SQUARE, SQUARE), "fluxes"),
    ],
)
def test_equations_choose_the_objective_and_the_derivatives(sections, kind):
    spec = banach.load_spec(sections)
    assert spec.derivatives.kind == kind
    assert (spec.training.objective.kind, spec.training.optimizer.kind) == ("physics", "soap")


@pytest.mark.parametrize(
    ("sections", "override", "message"),
    [
        (
            spec_of(*HEAT),
            "physics.derivatives=automatic",
            "physics.derivatives.*order 2.*'project'",
        ),
        (spec_of([], HEAT[1]), "training.objective=physics", "the spec has none"),
        (spec_of(*HEAT, **RIDGE), "training.objective=physics", "solved pairs alone"),
        (spec_of(*HEAT, data="equation"), "training.objective=supervised", "the data have none"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_its_place(sections, override, message):
    with pytest.raises(SpecError, match=message):
        banach.load_spec(sections, [override])


def test_a_function_is_repeated_along_other_axes_by_name():
    own = Grid(Domain((Axis("y", 0, 2), Axis("x"))), (4, 5))
    wider = Grid(Domain((Axis("x"), Axis("t"), Axis("y", 0, 2))), (6, 2, 7))
    x, _, y = wider.coordinates
    found = repeated(sampled(lambda y, x: x * y**2, own), wider)
    np.testing.assert_allclose(found.values[0], x * y**2, atol=1e-5)


@pytest.mark.parametrize("given", [LINE, {}], ids=["a function", "scalars"])
def test_lift_gives_a_field_on_the_outputs_axes(given):
    spec = banach.load_spec(spec_of(*HEAT, given, SPACE_TIME))
    assert spec.types[1].domain == spec.problem.output.domain
