"""Core knows the three roles, and none of the stages that fill them."""

import ast
import re
from pathlib import Path

import pytest

import banach
from banach.components.stages import STAGES

CORE = Path(banach.__file__).parent
STAGE_CLASSES = [
    entry.component
    for entry in banach.installed()
    if entry.distribution == "banach" and entry.component.role in STAGES
]
#: The learning rate can fall along a `linear` schedule, and a field has an `integral`.
OTHER_MEANINGS = {
    ("spec/training.py", "linear"),
    ("training/schedule.py", "linear"),
    ("model/report/parity.py", "integral"),
}


def help_text(tree):
    """The nodes of docstrings, of the commands' help and of errors' hints."""
    for node in ast.walk(tree):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or (isinstance(node, ast.keyword) and node.arg in ("help", "hint")):
            yield from ast.walk(node)


def stages_named(source):
    """The text in `source` that is a stage's kind, selects a stage, or sets a stage's key."""
    kinds = "|".join(re.escape(stage.kind) for stage in STAGE_CLASSES)
    keys = "|".join(
        f"{stage.role}\\.{key}" for stage in STAGE_CLASSES for key in stage.model_fields
    )
    roles = "|".join(STAGES)
    pattern = re.compile(rf"^({kinds})$|\b({roles}|kind)[=:] ?({kinds})\b|\b({keys})\b")
    tree = ast.parse(source)
    exempt = set(help_text(tree))
    texts = [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node not in exempt
    ]
    return {text for text in texts if isinstance(text, str) and pattern.search(text)}


def test_core_names_no_built_in_stage_outside_help_text():
    found = {
        (path.relative_to(CORE).as_posix(), text)
        for path in CORE.rglob("*.py")
        for text in stages_named(path.read_text("utf-8"))
    }
    assert found - OTHER_MEANINGS == set()


@pytest.mark.parametrize("text", ["fno", "approximator=kernel", "encoder.width=64"])
def test_a_name_is_noticed_except_in_a_hint(text):
    assert stages_named(f"choice = {text!r}") == {text}
    assert stages_named(f"Error(hint={text!r})") == set()
