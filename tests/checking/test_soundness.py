"""What `validate` accepts runs, and what it rejects gets a message."""

import copy
import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st
from law_table import TABLE, Row

from banach import BanachError, installed, load_spec
from banach.components.stages import STAGES, Signature
from banach.expressions import Expression
from banach.spec.bundled import bundled_specs
from banach.tools.check.random_specs import draw_specs

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=500)
RESOLVED = [load_spec(name).model_dump(mode="json") for name in bundled_specs()]
KINDS = sorted({entry.component.kind for entry in installed()})

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from([*KINDS, "x", "1/0", "2*pi", 0, 1, 2, 1e308, 5e-324, 10**400, "\0"])
)
KEYS = st.sampled_from(["kind", "x", "file", "domain", 3, None, ""])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


def places(node):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield node, key
        yield from places(child)


def assert_is_sound(spec):
    """The spec's stages fit together, and it loads again as it would be saved."""
    _, encoded, latent, _ = spec.types
    signature = Signature(encoded, latent, spec.problem, spec.encoder, spec.decoder)
    spec.approximator.check(signature)
    saved = spec.model_dump_json()
    assert load_spec(json.loads(saved)).model_dump_json() == saved


def test_a_spec_whose_stages_do_not_fit_is_not_sound():
    mixed = load_spec("fno").model_copy(update={"encoder": load_spec("kernel").encoder})
    with pytest.raises(BanachError, match="expected a Field on both sides"):
        assert_is_sound(mixed)


@settings(SEEDED, max_examples=600)
@given(
    st.sampled_from(RESOLVED),
    st.lists(st.tuples(st.integers(0, 999), VALUES), min_size=1, max_size=2),
)
def test_a_mangled_spec_loads_or_gets_a_message_that_names_a_key(spec, changes):
    spec = copy.deepcopy(spec)
    for where, value in changes:
        found = list(places(spec))
        node, key = found[where % len(found)]
        node[key] = copy.deepcopy(value)
    try:
        loaded = load_spec(spec)
    except BanachError as error:
        errors = error.errors
    else:
        errors = ()
        assert_is_sound(loaded)
    assert all(error.key and error.message for error in errors)


ARITHMETIC = "x 1 0 .5 1e308 e pi sin( log( abs( ( ) + - * / **"
TOKENS = [*ARITHMETIC.split(), *", . [ ] _ ' : j \\ # \0 é", "if", "lambda"]


@SEEDED
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_is_arithmetic_or_gets_a_message(text):
    with suppress(BanachError):
        assert math.isfinite(Expression(text).evaluate({}, math))


@SEEDED
@given(
    st.recursive(
        st.sampled_from(["x", "pi", "2.0", "0.5"]),
        lambda inner: (
            st.builds("{}{}{}".format, inner, st.sampled_from("+-*"), inner)
            | st.builds("{}({})".format, st.sampled_from(["sin", "tanh", "-", "2.0**-abs"]), inner)
        ),
        max_leaves=8,
    )
)
def test_arithmetic_means_what_it_does_in_python(text):
    expected = eval(text, vars(math) | {"x": 0.7})
    assert Expression(text, ["x"]).evaluate({"x": 0.7}, math) == expected


@pytest.fixture(scope="module")
def specs():
    """One drawn spec for each stage."""
    count = sum(len(installed().kinds(role)) for role in STAGES)
    return draw_specs(installed(), count, seed=0, plugin=None)


@pytest.mark.slow
def test_drawn_specs_cover_every_stage_and_dimension(specs):
    assert {len(spec["input"]["domain"]) for spec in specs} >= {1, 2, 3}
    for role in STAGES:
        assert {spec[role]["kind"] for spec in specs} == set(installed().kinds(role))


@pytest.mark.slow
def test_the_table_of_laws_has_every_claim_of_the_drawn_specs(specs):
    in_table = {claim for row in TABLE.values() for claim in row.claims()}
    drawn = {claim for sections in specs for claim in Row(sections, STAGES).claims()}
    assert drawn - in_table == set()


@pytest.mark.slow
def test_drawn_specs_take_a_training_step(cli):
    result = json.loads(cli("check", "--all", "--combinations=3", "--laws=1", "--json").stdout)
    assert sum(result["laws"]["training-step"].values()) == result["combinations"] == 3
    assert result["laws"]["training-step"]["passed"] >= 2
