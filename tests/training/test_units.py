import jax.numpy as jnp
import numpy as np
import pytest

import banach
from banach.data import Functions
from banach.spaces import Domain
from banach.spaces.types import Field, Quantity
from banach.training import RelativeError
from banach_plugins.training.losses.settings import L2
from support import CIRCLE, RIDGE, TINY_FNO, circle, grid, heat_pairs


def test_rescaled_and_offset_channels_give_the_same_model_and_the_same_epoch():
    inputs, heated = heat_pairs(30, circle(16))
    outputs = np.stack([heated, inputs**2], axis=-1)
    spec = {
        "input": CIRCLE,
        "output": {"channels": ["pressure", "speed"]},
        **TINY_FNO,
        "training": {"epochs": 12, "batch_size": 6, "optimizer": "adamw", "learning_rate": 0.03},
        "hardware": {"precision": "float64"},
    }
    scale, offset = np.array([1e5, 1e-3]), np.array([101325, -2])
    plain = banach.train(spec, data=(inputs, outputs))
    other = banach.train(spec, data=(0.01 * inputs + 273, scale * outputs + offset))
    found = (other.predict(0.01 * inputs + 273) - offset) / scale
    np.testing.assert_allclose(found, plain.predict(inputs), atol=1e-6)
    for first, second in zip(plain.metadata.history, other.metadata.history, strict=True):
        assert second.validation_error == pytest.approx(first.validation_error, rel=1e-6)
        assert second.terms == pytest.approx(first.terms, rel=1e-6)
    assert first.terms.keys() == {"pressure", "speed"}


def test_the_loss_is_the_weighted_mean_of_each_field_s_error_and_a_vector_is_one_field():
    mesh = grid(16, periodic=True)
    wave = np.sqrt(2) * np.sin(circle(16))
    truth = np.stack([5 + 2 * wave, 3 * wave, 4 * wave - 1])
    space = Field(mesh.domain, 3, names=("p", "u", "v"), groups=(Quantity("flow", (1, 2), 1),))
    error = RelativeError.of(L2(weights={"p": 3}), space, Functions(truth[None], mesh))
    target = banach.Sampled(jnp.asarray(truth), mesh)
    terms = error(target.with_values(target.values + jnp.array([[0.2], [1.0], [0.0]])), target)
    floor = np.hypot(1, 0.03)
    expected = {"p": 3 / 4 * 0.2 / 2 / floor, "flow": 1 / 4 * 1 / 5 / floor}
    assert terms == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("mesh", [banach.Grid(Domain(()), ()), grid(5)], ids=["scalar", "constant"])
def test_a_target_that_does_not_vary_is_measured_by_the_training_set_s_deviation(mesh):
    levels = np.array([298.0, 302.0]).reshape(2, 1, *[1] * len(mesh.shape)) * np.ones(mesh.shape)
    error = RelativeError.of(L2(), Field(mesh.domain), Functions(levels, mesh))
    target = banach.Sampled(jnp.asarray(levels[0]), mesh)
    assert error(target.with_values(target.values + 1), target) == {"channel 0": pytest.approx(0.5)}


def test_validate_names_a_weight_of_no_field(cli):
    result = cli("validate", "burgers", "--set=training.loss.weights={presure: 2}", status=2)
    assert "training.loss.weights.presure: no output field" in result.stderr


def test_a_small_variation_on_a_large_mean_takes_double_precision_or_is_refused():
    inputs, outputs = heat_pairs(40, circle(32))
    spec, data = {"input": CIRCLE, **RIDGE}, (inputs, 101325 + outputs)
    model = banach.train(spec, data=data)
    assert model.spec.hardware.precision == "float64"
    np.testing.assert_allclose(model.predict(inputs) - 101325, outputs, atol=1e-6)
    with pytest.raises(banach.BanachError, match="float32 cannot hold the data"):
        banach.train(spec, data=data, overrides=["hardware.precision=float32"])
