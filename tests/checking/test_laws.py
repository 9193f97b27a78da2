import json
import shlex
from functools import partial

import broken_stages as broken
import jax
import jax.numpy as jnp
import pytest
from broken_stages import approximator, encoder, integral, low_pass

import banach
from banach.testing import SPACES, assert_laws, verdicts_on
from support import write_problem

CIRCLE, INTERVAL, _ = SPACES
ODD_FAULT = partial(low_pass, centred_by=jnp.fft.fftshift)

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
    "the first point": ("point-order", encoder(lambda w, u: w * u.values[0, 0], "point-order")),
}
ON_AN_INTERVAL = {
    "no quadrature weights": encoder(lambda w, u: w * u.values.mean(), "refinement"),
    "padding by eight cells": approximator(partial(low_pass, padding=8), "refinement"),
}


def statuses(*stages, **options):
    return {verdict.status for verdict in verdicts_on(*stages, **options)}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_law_catches_its_fault(fault):
    law, stage = FAULTS[fault]
    assert statuses(stage, law=law) == {"failed"}


@pytest.mark.parametrize("fault", ON_AN_INTERVAL)
def test_refinement_catches_a_first_order_fault(fault):
    (verdict,) = verdicts_on(ON_AN_INTERVAL[fault], law="refinement", space=INTERVAL)
    assert "which should be at most" in verdict.reason


def test_the_same_stages_without_their_faults_pass():
    assert_laws(encoder(integral, "linear", "refinement", "point-order"), space=INTERVAL)
    for law in ("refinement", "shift-equivariance"):
        assert_laws(approximator(low_pass, law), law=law)


def test_the_counterexample_is_shrunk_and_is_on_an_odd_grid():
    with pytest.raises(AssertionError, match=r"'seed': 0, 'waves': 1, 'shape': \[49\], 'cells': 1"):
        assert_laws(FAULTS["the same, shifted"][1], law="shift-equivariance")


def test_a_gradient_that_is_not_finite_fails_the_training_step():
    stage = encoder(lambda w, u: integral(jnp.sqrt(w**2), u))
    rest = banach.load_spec("pca-net", ["approximator.width=3", "approximator.layers=1"])
    assert statuses(stage, rest.approximator, rest.decoder, law="training-step") == {"failed"}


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


def test_a_trained_model_is_checked_with_its_own_weights(cli, tmp_path):
    operator = banach.train(write_problem(tmp_path), tmp_path / "model")
    assert operator.spec.hardware.precision == "float32"
    verdicts = json.loads(cli("check", tmp_path / "model", "--json", "--examples=2").stdout)[
        "verdicts"
    ]
    passed = {verdict["law"] for verdict in verdicts if verdict["status"] == "passed"}
    assert passed >= {"gradients", "saving", "affine", "projection", "refinement"}
