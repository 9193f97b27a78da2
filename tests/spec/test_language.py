import json
import subprocess
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

from banach import BanachError, SpecError, Vector, json_schema, load_spec
from banach.spec.bundled import bundled_specs

CLEAN = """\
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, width: 24}
approximator:
  kind: fno
  modes: 6
decoder: project
data: {kind: burgers, viscosity: 1e-1}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
        return load_spec(tmp_path / "s.yaml", overrides)

    return load


def settings(spec):
    return spec.model_dump(mode="json")


def test_types_are_inferred_through_the_stages():
    spec = load_spec("pca-net", ["encoder.components=7", "decoder.components=9"])
    assert spec.types[1:3] == (Vector(7), Vector(9))
    assert spec.types[3] == spec.types[0]


def test_grids_default_by_periodicity():
    box = {"domain": {"t": [0, 1], "x": [0, 1], "y": [0, 1]}, "periodic": ["x"]}
    arrays = {"input": {"file": "a.npy"}, "output": {"file": "u.npy"}}
    stages = {"encoder": "lift", "approximator": "fno", "decoder": "project"}
    spec = load_spec(
        {"input": box, "output": {"channels": ["u", "v"]}, "data": {"kind": "files", **arrays}}
        | stages
    )
    assert [a.placement for a in spec.problem.output.domain.axes] == ["nodes", "left", "nodes"]
    assert (spec.problem.input.channels, spec.problem.output.channels) == (1, 2)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        ("---\n" + CLEAN + "training:\n", "utf-8"),
        (CLEAN.replace("input: {", "input: &s {") + "output: *s\n", "utf-8"),
        (json.dumps(YAML(typ="safe").load(CLEAN), indent="\t"), "utf-8"),
    ],
    ids=["windows", "utf-16", "empty section", "alias", "json with tabs"],
)
def test_a_spec_means_the_same_however_it_is_saved(load, text, encoding):
    assert settings(load(text, encoding=encoding)) == settings(load(CLEAN))


def test_all_errors_come_at_once_with_line_key_and_suggestion(load):
    text = CLEAN.replace("width", "widht").replace("modes: 6", "modes: -1")
    with pytest.raises(SpecError) as raised:
        load(text.replace("project", "projct"))
    found = [(e.place[-1], e.key) for e in raised.value.errors]
    assert found == [
        ("2", ("encoder", "widht")),
        ("5", ("approximator", "modes")),
        ("6", ("decoder", "kind")),
    ]
    assert "did you mean 'width'" in raised.value.errors[0].hint
    assert "did you mean 'project'" in raised.value.errors[2].hint


def test_a_type_error_names_a_stage_that_fits_even_beside_other_errors(load):
    with pytest.raises(SpecError) as raised:
        load(CLEAN, "encoder=pca", "data.viscosity=0")
    assert {error.key[0] for error in raised.value.errors} == {"approximator", "data"}
    assert "change the encoder to" in str(raised.value)


def aliases(levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join(["a0: &a0 [1]", *lines])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "decoder: pca\n", "duplicate key"),
        (CLEAN + "#" * 70_000, "limit of 64 KiB"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        (aliases(12), "expands past"),
        ("a: &a [*a]", "expands past"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("", "expected a mapping"),
        (CLEAN.replace("1e-1", "'abs.__name__'"), "only numbers"),
        (CLEAN.replace("1e-1", "9**9**9"), "not a finite"),
        (CLEAN.replace("1e-1", ".nan"), "finite"),
        (CLEAN.replace("24", "true"), "expected a number"),
        (CLEAN.replace("[0, 2*pi]", "[1, 0]"), "lower < upper"),
        (CLEAN.replace("periodic: true", "periodic: [y]"), "no axis 'y'"),
        (CLEAN.replace(", periodic: true", ""), "periodic axis"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_spec_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(BanachError, match=cause):
        load(text)


def test_an_override_reaches_into_a_bare_name_and_not_through_an_alias(load):
    text = CLEAN.replace("input: {", "input: &s {") + "output: *s\n"
    spec = load(text, "decoder.hidden=5", "output.grid=cells")
    assert (spec.decoder.hidden, spec.input.grid, spec.output.grid) == (5, None, "cells")


@pytest.mark.parametrize("name", bundled_specs())
def test_bundled_specs_satisfy_the_schema_and_survive_resolving(name):
    resolved = settings(load_spec(name))
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.validate(YAML(typ="safe").load(bundled_specs()[name]))
    validator.validate(resolved)
    assert settings(load_spec(resolved)) == resolved


@pytest.mark.parametrize(
    "change",
    [{"encoder": {"width": 3}}, {"encoder": {"kind": "pca", "width": 3}}, {"decoder": "fno"}],
)
def test_the_schema_rejects_what_loading_rejects(change):
    spec = YAML(typ="safe").load(CLEAN) | change
    assert not jsonschema.Draft202012Validator(json_schema()).is_valid(spec)
    with pytest.raises(SpecError):
        load_spec(spec)


def test_commands_that_need_no_data_import_neither_jax_nor_numpy():
    script = f"""
import sys
from banach.cli.app import app
for arguments in (["validate", *{list(bundled_specs())}], ["schema"], ["plugins"], ["--help"]):
    assert not app(arguments, standalone_mode=False)
assert not {{"jax", "numpy"}} & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
