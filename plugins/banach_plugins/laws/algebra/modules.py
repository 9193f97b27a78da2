"""The tests of the laws of linear algebra."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import Decoder, Sampled
from banach.components import Case, Site
from banach.testing import RandomFunctions, Subject, assert_close, values_of, with_values

_FITTING_SAMPLES = 24


def check_linear(subject: Subject, case: Case) -> None:
    a, b = np.random.default_rng(case["seed"]).uniform(1, 2, 2)
    _check_combination(subject, case, a, b)


def check_affine(subject: Subject, case: Case) -> None:
    a = np.random.default_rng(case["seed"]).uniform(1.5, 3)
    _check_combination(subject, case, a, 1 - a)


def _check_combination(subject: Subject, case: Case, a: float, b: float) -> None:
    u = subject.example(case)
    v = subject.example(case, other=1)
    found = subject(with_values(u, a * values_of(u) + b * values_of(v)))
    expected = a * values_of(subject(u)) + b * values_of(subject(v))
    assert_close(found, expected, f"f({a:.2f} u + {b:.2f} v) is not that sum of f(u) and f(v)")


def check_projection(subject: Subject, case: Case) -> None:
    site = subject.site
    if subject.name == "decoder":
        space, mesh = site.output, site.sampling.output
        encode, decode = subject.module.encode, subject.module
    else:
        space, mesh = site.input, site.sampling.input
        encode, decode = _encoder_and_its_decoder(subject)
    values = RandomFunctions(space).values(mesh, case["seed"], case["waves"])
    # Noise is detail that the basis cannot hold. The first round trip must drop all of it.
    values = values + 0.1 * np.random.default_rng(case["seed"]).standard_normal(values.shape)
    once = _round_trip(encode, decode, Sampled(jnp.asarray(values), mesh))
    twice = _round_trip(encode, decode, once)
    assert_close(twice, once, "a second round trip changes the function", 1e-5)


@eqx.filter_jit
def _round_trip(encode: Any, decode: Any, function: Sampled) -> Any:
    return decode(encode(function), function.mesh)


def _encoder_and_its_decoder(subject: Subject) -> tuple[Any, Any]:
    """The encoder and the decoder of its kind and settings, both fitted to the same functions."""
    encoder, site = subject.component, subject.site
    mesh = site.sampling.input
    decoder_class: Any = subject.spec.registry.find(Decoder.role, encoder.kind)
    decoder = decoder_class.model_validate(encoder.model_dump())
    reverse_site = Site(site.output, site.input, site.problem, replace(site.sampling, output=mesh))
    decoder_module = decoder.build(reverse_site, jax.random.key(0))
    functions = RandomFunctions(site.input).sample(_FITTING_SAMPLES, mesh)
    return subject.module.fit(functions), decoder_module.fit(functions)
