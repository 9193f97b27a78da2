import shlex

import pytest

import banach
from banach.tools.draft import draft
from banach.tools.draft.selection import Selection
from support import RIDGE


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def init(cli):
    """Runs `init`, and gives the spec or, for the status 2, the message."""

    def run(line, *more, status=0):
        options = "--minutes=0", "--overwrite", "--out", "s/spec.yaml"
        result = cli("init", *shlex.split(line), *options, *more, status=status)
        return result.stderr if status else banach.load_spec("s/spec.yaml")

    return run


@pytest.fixture
def describe(init, monkeypatch):
    """The same with no cross-validation, for the tests of how data are read."""
    monkeypatch.setattr(draft, "choose_method", lambda *_: Selection(RIDGE, {"linear": 0}))
    return init
