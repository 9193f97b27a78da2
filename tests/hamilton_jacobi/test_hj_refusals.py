"""Every way in which HJ-Net could give a wrong number, and does not."""

import jax
import numpy as np
import pytest

from banach import RefusalError, SpecError, load_spec
from hj_cases import Waves, by_hopf_lax, grid, spec, untrained

pytestmark = pytest.mark.usefixtures("float64")

RK4 = {"kind": "exact-flow", "solver": "rk4"}
COSINE = Waves.cosine()(grid(32, 1))


def operator(hamiltonian, **settings):
    return untrained(spec(hamiltonian, **{"approximator": RK4, **settings}))


@pytest.mark.parametrize("decoder", ["mls", "pruned-mls"])
@pytest.mark.slow
def test_mls_refuses_crossed_characteristics(decoder):
    # At time 1, cos x has just formed its cusp.
    with pytest.raises(
        RefusalError, match=r"(?s)sample 2: characteristics have crossed.*'viscosity'"
    ):
        operator("free", time=1, decoder=decoder).predict(np.outer([0.2, 0.5, 1.001, 0.3], COSINE))


def test_a_caustic_between_two_particles_is_seen():
    x = grid(32, 1)[0] + np.pi / 32
    with pytest.raises(RefusalError, match="crossed"):
        operator("free", time=1.001, points=32)(np.cos(x))


def test_refusals_hold_under_jit_and_vmap():
    compiled = jax.jit(jax.vmap(operator("free", time=1)))
    found = compiled(np.outer([0.2, 0.5], COSINE))[1]
    expected = by_hopf_lax(Waves.cosine(), 0.5, grid(32, 1)) / 2
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="'viscosity' decoder"):
        compiled(np.outer([0.2, 1.5], COSINE)).block_until_ready()


@pytest.mark.slow
def test_one_sheet_refuses_a_crossing_if_h_is_not_convex_and_fans_take_over():
    concave = operator("-p_x**2 / 2", time=1, decoder="viscosity")
    # −u solves the convex equation.
    expected = -by_hopf_lax(Waves.cosine(), 0.5, grid(32, 1)) / 2
    np.testing.assert_allclose(concave.predict(-COSINE / 2), expected, rtol=0, atol=1e-9)
    with pytest.raises(RefusalError, match="not convex"):
        concave(-2 * COSINE)
    expected = -2 * by_hopf_lax(Waves.cosine(), 2, grid(32, 1))
    np.testing.assert_allclose(concave.predict(-2 * COSINE), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("hamiltonian", "settings", "message"),
    [
        ("abs(p_x)", {"decoder": "viscosity"}, "parted too abruptly"),
        ("pendulum", {"approximator": RK4 | {"solver": {"kind": "rk4", "steps": 1}}}, "energy"),
        ("free", {"points": 8, "decoder": {"kind": "pruned-mls", "degree": 8}}, "too few"),
    ],
)
@pytest.mark.slow
def test_unsound_discretisations_are_refused(hamiltonian, settings, message):
    with pytest.raises(RefusalError, match=message):
        operator(hamiltonian, **settings)(COSINE)


def test_the_encoder_refuses_what_it_cannot_represent():
    coarse = operator("free", points=8)
    with pytest.raises(RefusalError, match="above wavenumber 3"):
        coarse(COSINE + 0.02 * np.cos(9 * grid(32, 1)[0]))
    with pytest.raises(RefusalError, match="looks like noise"):
        coarse(COSINE + 0.2 * np.random.default_rng(0).standard_normal(32))
    with pytest.raises(RefusalError, match="not finite"):
        coarse(np.where(COSINE > 0.99, np.nan, COSINE))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (spec("__import__('os').getcwd()"), "expected only numbers"),
        (spec("p_x.real"), "expected only numbers"),
        (spec("p_x if x else 1"), "expected only numbers"),
        (spec("open(p_x)"), "unknown function 'open'"),
        (spec("p_y**2"), "unknown name 'p_y'"),
        (spec("pendulm"), "advection"),
        (spec({"kind": "pendulum", "gravty": 2}), "did you mean 'gravity'"),
        (spec("p_x**2 + x**2"), "period 6.28319 in x"),
        (spec("sqrt(-1 - p_x**2)"), "no real value"),
        (spec("free", input={"domain": {"x": [0, 1]}}), "periodic box"),
        (spec("free", 3, points=1024), "past the limit"),
        (spec("free", data="burgers"), "'hamilton-jacobi'"),
        (spec("free", training={"objective": "flow"}), "'learned-flow'"),
        (spec("free", approximator="fno"), "exact-flow or learned-flow"),
    ],
)
def test_validate_rejects(document, message):
    with pytest.raises(SpecError, match=message):
        load_spec(document)
