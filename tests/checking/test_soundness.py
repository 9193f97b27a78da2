"""What `validate` accepts runs, and what it rejects gets a message."""

import copy
import json
import math
from contextlib import suppress

from hypothesis import given, settings, strategies as st

from banach import BanachError, installed, load_spec
from banach.components.stages import STAGES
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
        assert loaded.types[0] == loaded.problem.input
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


def test_drawn_specs_cover_every_stage_and_dimension():
    specs = draw_specs(installed(), 40, seed=0, plugin=None)
    assert {len(spec["input"]["domain"]) for spec in specs} >= {1, 2, 3}
    for role in STAGES:
        assert {spec[role]["kind"] for spec in specs} == set(installed().kinds(role))


def test_drawn_specs_take_a_training_step(cli):
    result = json.loads(cli("check", "--all", "--combinations=6", "--laws=1", "--json").stdout)
    assert sum(result["laws"]["training-step"].values()) == result["combinations"] == 6
    assert result["laws"]["training-step"]["passed"] >= 4
