"""Laws of linear algebra."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import Decoder, Sampled
from banach.components import Case, Site
from banach.testing import Smooth, Subject, assert_close, values_of, with_values


def linear(subject: Subject, case: Case) -> None:
    _combine(subject, case, *np.random.default_rng(case["seed"]).uniform(1, 2, 2))


def affine(subject: Subject, case: Case) -> None:
    share = np.random.default_rng(case["seed"]).uniform(1.5, 3)
    _combine(subject, case, share, 1 - share)


def _combine(subject: Subject, case: Case, a: float, b: float) -> None:
    u, v = subject.example(case), subject.example(case, other=1)
    combined = subject(with_values(u, a * values_of(u) + b * values_of(v)))
    expected = a * values_of(subject(u)) + b * values_of(subject(v))
    assert_close(combined, expected, f"f({a:.2f} u + {b:.2f} v) is not that sum of f(u) and f(v)")


def projection(subject: Subject, case: Case) -> None:
    site = subject.site
    if subject.name == "decoder":
        mesh, space = site.sampling.output, site.output
        encode, decode = subject.module.encode, subject.module
    else:
        mesh, space = site.sampling.input, site.input
        encode, decode = _with_its_decoder(subject)
    values = Smooth(space).values(mesh, case["seed"], case["waves"])
    # Detail that the basis cannot hold is what a projection must drop once, and only once.
    values = values + 0.1 * np.random.default_rng(case["seed"]).standard_normal(values.shape)
    once = _round_trip(encode, decode, Sampled(jnp.asarray(values), mesh))
    twice = _round_trip(encode, decode, once)
    assert_close(twice, once, "a second round trip changes the function", 1e-5)


@eqx.filter_jit
def _round_trip(encode: Any, decode: Any, function: Sampled) -> Any:
    return decode(encode(function), function.mesh)


def _with_its_decoder(subject: Subject) -> tuple[Any, Any]:
    """The encoder and the decoder of its kind and settings, both fitted to the same functions."""
    encoder, site, mesh = subject.component, subject.site, subject.site.sampling.input
    twin: Any = subject.spec.registry.find(Decoder.role, encoder.kind)
    mirrored = Site(site.output, site.input, site.problem, replace(site.sampling, output=mesh))
    decoder = twin.model_validate(encoder.model_dump()).build(mirrored, jax.random.key(0))
    functions = Smooth(replace(site.input, layout="grid")).set_of(24, mesh)
    return subject.module.fit(functions), decoder.fit(functions)
