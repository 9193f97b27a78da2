import json
import os
import subprocess
import sys
import tomllib

import pytest

from banach import installed

GOOD = """
from banach import Loss, hookimpl
class Mine(Loss):
    kind = "{kind}"
    def squared_norm(self, function): ...
@hookimpl
def banach_components(): return [Mine]
"""


def install(site, distribution, module):
    """What pip would leave: an entry point in a distribution's metadata."""
    info = site / f"{distribution.replace('-', '_')}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[banach]\nplugin = {module}\n")


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    installed.cache_clear()
    yield tmp_path
    installed.cache_clear()


def test_each_faulty_plugin_is_named_and_costs_only_itself(cli, site):
    plugins = {
        "a-crash": ("import no_such_module", "ModuleNotFoundError"),
        "an-exit": ("raise SystemExit(3)", "SystemExit"),
        "a-clash": (GOOD.format(kind="l2"), "since banach has one of that kind"),
        "a-future": (GOOD.format(kind="l3") + "BANACH_API = 2", "for plugin API 2"),
        "an-unmarked-hook": (GOOD.format(kind="l4").replace("@hookimpl", ""), "marked @hookimpl"),
        "an-unfinished": (
            GOOD.format(kind="l5").replace("squared_norm", "norm"),
            "lacks squared_norm",
        ),
        "a-bad-setting": (
            GOOD.format(kind="l6").replace("    def sq", "    a: 'Nope'\n    def sq"),
            "not fully defined",
        ),
        "a-good-one": (GOOD.format(kind="mine"), None),
    }
    for name, (code, _) in plugins.items():
        (site / f"{name.replace('-', '_')}.py").write_text(code)
        install(site, name, name.replace("-", "_"))

    faults = dict(
        fault.split(": ", 1) for fault in json.loads(cli("plugins", "--json").stdout)["faults"]
    )
    assert faults.keys() == plugins.keys() - {"a-good-one"}
    for name, fault in faults.items():
        assert plugins[name][1] in fault
    cli("validate", "burgers", "--set=training.loss=mine")
    assert '"mine"' in cli("schema").stdout
    assert "a-future" in cli("validate", "burgers", "--set=training.loss=l3", status=2).stderr


@pytest.mark.slow
def test_a_new_plugin_passes_its_own_test_and_is_checked_by_name(cli, site, monkeypatch):
    monkeypatch.chdir(site)
    cli("plugins", "new", "banach-my-moments")
    assert "already exists" in cli("plugins", "new", "banach-my-moments", status=2).stderr
    assert "cannot name" in cli("plugins", "new", "../up", status=2).stderr

    folder = site / "banach-my-moments"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "src"), *sys.path])}
    own_test = [sys.executable, "-m", "pytest", "-q", "-k", "space2"]
    result = subprocess.run(own_test, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout

    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    install(site, project["name"], project["entry-points"]["banach"]["my-moments"])
    monkeypatch.syspath_prepend(folder / "src")
    installed.cache_clear()
    result = cli("check", "--plugin=banach-my-moments", "--combinations=1", "--laws=1", "--json")
    assert json.loads(result.stdout)["laws"]["training-step"] == {"passed": 1}
