"""The checks that every test runs under can fail."""

import jax
import jax.numpy as jnp
import pytest
from jaxtyping import TypeCheckError

import banach


def test_an_array_of_the_wrong_shape_is_caught():
    layer = banach.Pointwise(2, 3, key=jax.random.key(0))
    with pytest.raises(TypeCheckError, match="inputs"):
        layer(jnp.ones(()))


def test_an_implicit_change_of_dtype_is_caught():
    with pytest.raises(ValueError, match="promotion"):
        jnp.ones(2) * jnp.arange(2)
