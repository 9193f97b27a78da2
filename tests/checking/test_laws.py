import json
import shlex
from functools import partial

import broken_stages as broken
import jax
import jax.numpy as jnp
import pytest
from broken_sources import Heat
from broken_stages import approximator, decoder, encoder, integral, low_pass
from test_derivative_laws import FAULTS as DERIVATIVE_FAULTS
from test_hamilton_jacobi_laws import FAULTS as HJ_NET_FAULTS
from test_weak_form_law import FAULTS as WEAK_FORM_FAULTS

import banach
from banach.testing import SPACES, CheckOptions, assert_laws, verdicts_on
from banach.tools.check.compatible import UNREAD_FILES
from banach_plugins.stages.mlp.settings import Mlp
from banach_plugins.stages.pca.settings import PcaDecoder
from support import write_problem

CIRCLE, INTERVAL, _ = SPACES
VECTOR_STAGES = Mlp(width=3, layers=1), PcaDecoder(components=2)
ODD_FAULT = partial(low_pass, centred_by=jnp.fft.fftshift)

# Each fault has the law that catches it, and the stage or source that has it.
FAULTS = {
    "a wrong size": ("shapes", encoder(lambda w, u: integral(w, u)[:2])),
    "a per-pixel normaliser": ("shapes", broken.PerPixelNormaliser()),
    "division by the norm": ("finite", encoder(lambda w, u: integral(w, u) / abs(u.values).max())),
    "Python state": ("compilation", encoder(lambda w, u: integral(w, u) + next(broken.CALLS))),
    "batch statistics": (
        "independence",
        encoder(lambda w, u: broken.batch_centred(integral(w, u))),
    ),
    "a wrong derivative": (
        "gradients",
        encoder(lambda w, u: broken.wrongly_differentiated(integral(w, u))),
    ),
    "a weight cut off": ("gradients", encoder(lambda w, u: integral(jax.lax.stop_gradient(w), u))),
    "state outside the arrays": ("saving", broken.UnsavedRandomFeatures()),
    "an offset": ("linear", encoder(lambda w, u: integral(w, u) + w, "linear")),
    "a square": ("affine", encoder(lambda w, u: integral(w, u) ** 2, "affine")),
    "a lossy decoder": ("projection", broken.Lossy()),
    "a spectrum wrong on odd sizes": ("refinement", approximator(ODD_FAULT, "refinement")),
    "the same, shifted": ("shift-equivariance", approximator(ODD_FAULT, "shift-equivariance")),
    "a sum for an integral": ("refinement", encoder(lambda w, u: w * u.values.sum(), "refinement")),
    "all nodes weighted equally": (
        "remeshing",
        encoder(lambda w, u: w * u.values.mean(), "remeshing"),
    ),
    "the first point": ("point-order", encoder(lambda w, u: w * u.values[0, 0], "point-order")),
    "a grid taken as even": ("query-independence", decoder(broken.wave_as_if_even)),
    "a grid half a cell off": ("query-independence", decoder(broken.wave_half_a_cell_off)),
    "a norm over the query": ("query-independence", decoder(broken.wave_scaled_by_its_query)),
    "a solver 2% too slow": ("generate-solve", Heat(solver_time=0.098)),
    "as many waves as points": ("grid-independence", Heat(waves_follow_the_grid=True)),
    "inputs scaled on their grid": ("grid-independence", Heat(scaled_on_the_grid=True)),
    "a drift that no mirror keeps": ("symmetries", Heat(drift=1, symmetries=["reflect"])),
}
# These are caught only in a whole operator.
OPERATOR_FAULTS = {
    "a gradient that is not finite": (
        "training-step",
        encoder(lambda w, u: integral(jnp.sqrt(w**2), u)),
    ),
    "no stretched grid": ("training-step", encoder(broken.integral_on_even_grids)),
    "inputs that are not normalised": ("units", encoder(integral)),
}
ON_AN_INTERVAL = {
    "no quadrature weights": encoder(lambda w, u: w * u.values.mean(), "refinement"),
    "padding by eight cells": approximator(partial(low_pass, padding=8), "refinement"),
}


def test_every_law_has_a_fault_that_it_catches():
    faults = [*FAULTS.values(), *OPERATOR_FAULTS.values(), *HJ_NET_FAULTS.values()]
    faults += [*DERIVATIVE_FAULTS.values(), *WEAK_FORM_FAULTS.values()]
    laws = [entry for entry in banach.installed() if entry.component.role == "law"]
    built_in = {law.component.kind for law in laws if law.distribution == "banach"}
    assert {law for law, *_ in faults} == built_in


@pytest.mark.parametrize("fault", FAULTS)
def test_a_law_catches_its_fault(fault):
    law, stage = FAULTS[fault]
    (verdict,) = verdicts_on(stage, law=law)
    assert verdict.status == "failed"
    # A crash also fails a law, but says nothing of whether the law can see the fault.
    assert fault == "a per-pixel normaliser" or "Error at" not in verdict.reason


@pytest.mark.parametrize("fault", ON_AN_INTERVAL)
def test_refinement_catches_a_first_order_fault(fault):
    (verdict,) = verdicts_on(ON_AN_INTERVAL[fault], law="refinement", space=INTERVAL)
    assert "which should be at most" in verdict.reason


def test_the_same_stages_without_their_faults_pass():
    assert_laws(
        encoder(integral, "linear", "refinement", "remeshing", "point-order"), space=INTERVAL
    )
    for law in ("refinement", "shift-equivariance"):
        assert_laws(approximator(low_pass, law), law=law)
    for function in (broken.wave, broken.staircase):
        assert_laws(decoder(function), law="query-independence")


def test_the_same_source_without_its_faults_passes():
    verdicts = verdicts_on(Heat(symmetries=["reflect"]))
    passed = [verdict.law for verdict in verdicts if verdict.status == "passed"]
    assert passed == ["symmetries", "generate-solve", "grid-independence"]


def test_the_counterexample_is_shrunk_and_is_on_an_odd_grid():
    with pytest.raises(AssertionError, match=r"'seed': 0, 'waves': 1, 'shape': \[49\], 'cells': 1"):
        assert_laws(FAULTS["the same, shifted"][1], law="shift-equivariance")


@pytest.mark.parametrize("fault", OPERATOR_FAULTS)
def test_a_law_catches_its_fault_in_an_operator(fault):
    law, stage = OPERATOR_FAULTS[fault]
    (verdict,) = verdicts_on(stage, *VECTOR_STAGES, law=law)
    assert verdict.status == "failed"
    assert "Error at" not in verdict.reason


def on_units(**sections):
    """The verdict on a small operator with two fields on each side."""
    spec = {
        "input": INTERVAL | {"channels": 2},
        "encoder": {"kind": "sensors", "points": 4},
        "approximator": {"kind": "mlp", "width": 3, "layers": 1},
        "decoder": {"kind": "legendre", "terms": 3},
        "data": UNREAD_FILES,
    }
    registry = banach.installed().including(broken.MeanSquare, distribution="tests", version="")
    spec = banach.load_spec(spec | sections, registry=registry)
    (verdict,) = banach.check(spec, CheckOptions(law="units", subject="operator"))
    return verdict


def test_units_catches_an_objective_that_does_not_balance_the_fields():
    verdict = on_units(training={"objective": "mean-square"})
    assert "gives another model" in verdict.reason


def test_units_passes_the_default_loss_with_a_symmetry_that_an_offset_would_break():
    assert on_units(data=UNREAD_FILES | {"symmetries": ["negate"]}).status == "passed"


def test_an_operator_in_physical_units_does_not_claim_the_units_law():
    class Physical(type(encoder(integral))):
        physical_units = True

    for stage in (Physical(), encoder(integral, "linear")):
        assert verdicts_on(stage, *VECTOR_STAGES, law="units") == []


@pytest.mark.slow
def test_a_false_symmetry_is_reported_with_a_command_that_replays_it(cli):
    assert "passed" in cli("check", "kernel", "--law=symmetries").stdout
    result = cli(
        "check", "kernel", "--set=data.symmetries=[negate]", "--law=symmetries", "--json", status=1
    )
    (failure,) = json.loads(result.stdout)["failures"]
    assert "'negate'" in failure["reason"]
    assert failure["reason"] in cli(*shlex.split(failure["replay"])[1:], status=1).stdout


def test_an_operator_inherits_only_what_all_its_stages_claim(cli, tmp_path):
    def on_operator(target, *options):
        result = cli("check", target, "--subject=operator", "--law=affine", "--json", *options)
        return json.loads(result.stdout)["verdicts"][0]["status"]

    spec = write_problem(tmp_path)
    assert on_operator(spec) == "passed"
    assert on_operator(spec, "--set=approximator=kernel") == "not claimed"


@pytest.mark.slow
def test_a_trained_model_is_checked_with_its_own_weights(cli, tmp_path):
    operator = banach.train(write_problem(tmp_path), tmp_path / "model")
    assert operator.spec.hardware.precision == "float32"
    verdicts = json.loads(cli("check", tmp_path / "model", "--json", "--examples=2").stdout)[
        "verdicts"
    ]
    passed = {verdict["law"] for verdict in verdicts if verdict["status"] == "passed"}
    assert passed >= {"gradients", "saving", "affine", "projection", "refinement"}


@pytest.mark.parametrize("axes", [{}, {"x": [0, 1]}])
def test_a_stage_after_an_input_on_fewer_axes_is_tried_on_the_outputs_axes(axes):
    stages = {"encoder": {"kind": "lift", "width": 2}, "approximator": "fno", "decoder": "affine"}
    spaces = {"input": {"domain": axes}, "output": {"domain": {"x": [0, 1], "y": [0, 1]}}}
    spec = banach.load_spec({**spaces, **stages, "data": UNREAD_FILES})
    verdicts = banach.check(spec, CheckOptions(examples=1, law="shapes", subject="decoder"))
    assert [verdict.status for verdict in verdicts if verdict.subject == "decoder"] == ["passed"]
