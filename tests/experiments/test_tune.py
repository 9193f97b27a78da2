import json

import numpy as np
import pytest
from matplotlib.image import imread

import banach
from banach.components import Between
from banach.errors import BanachError
from banach.tools.spec_text import entry
from banach.tools.tune import search
from banach.tools.tune.judging import Judge
from support import TINY_MLP, circle, heat_pairs, write_problem

TWO_COMPONENTS = {"encoder": {"kind": "pca", "components": 2}}


@pytest.fixture
def few_trials(monkeypatch):
    """A search then ends by its count, whatever the machine's speed."""
    return lambda count: monkeypatch.setattr(search, "_MOST_TRIALS", count)


@pytest.fixture
def landscape(monkeypatch):
    """Replaces training by a function of the spec, and gives the list of specs that were tried."""

    def install(function):
        tried = []

        def error(self, spec, minutes, *, draw=0, watch=None):
            tried.append(spec)
            found = function(spec, draw)
            if watch:
                watch(30, found)
            return found

        monkeypatch.setattr(Judge, "error", error)
        return tried

    return install


def bowl(spec, draw):
    distances = np.log([spec.training.learning_rate / 5e-3, spec.approximator.width / 200])
    return 0.01 * float(np.exp(np.abs(distances).sum()))


def test_a_poor_spec_is_mended_with_no_look_at_the_test_set(cli, tmp_path, few_trials):
    few_trials(3)
    (tmp_path / "test.npz").write_text("not yet solved")
    test = {"input": {"file": "test.npz", "key": "a"}, "output": {"file": "test.npz", "key": "u"}}
    spec = write_problem(tmp_path, data={"test": test}, **TWO_COMPONENTS)
    out = tmp_path / "elsewhere" / "best.yaml"
    result = json.loads(cli("tune", spec, "--out", out, "--json").stdout)
    assert imread(result["plot"]).std() > 0
    assert len(out.read_text().splitlines()) < 16

    inputs, outputs = heat_pairs(10, circle(32), seed=1)
    np.savez(tmp_path / "test.npz", a=inputs, u=outputs)
    before, after = (banach.train(each, quiet=True).evaluate().relative_l2 for each in (spec, out))
    assert before > 0.3
    assert after < 1e-3


def test_the_search_beats_its_starts_and_prunes_poor_trials(tmp_path, landscape, few_trials):
    few_trials(40)
    tried = landscape(bowl)
    spec = write_problem(tmp_path, **TINY_MLP, training={"learning_rate": 1e-5, "epochs": 7})
    result = banach.tune(spec, tmp_path / "best.yaml", overrides=["training.batch_size=3"])
    assert (tried[0].training.learning_rate, tried[0].approximator.width) == (1e-5, 16)
    assert (tried[1].training.learning_rate, tried[1].approximator.width) == (3e-3, 128)
    assert {each.training.batch_size for each in tried} == {3}
    assert "pruned" in {each.outcome for each in result.trials}

    best = banach.load_spec(result.out)
    assert bowl(best, 0) < 0.6 * bowl(tried[1], 0)
    assert best.training.epochs == 7
    main = {"training.learning_rate (mlp)", "approximator.width (mlp)"}
    assert main & set(list(result.importances)[:2])


def test_a_lead_that_was_luck_does_not_replace_the_given_spec(tmp_path, landscape, few_trials):
    few_trials(6)
    landscape(lambda spec, draw: 0.1 if spec.approximator.width == 16 else [0.05, 0.099][draw])
    spec = write_problem(tmp_path, **TINY_MLP)
    result = banach.tune(spec, tmp_path / "best.yaml")
    assert result.best == 0
    assert banach.load_spec(result.out).model_dump() == banach.load_spec(spec).model_dump()


def test_a_failure_or_an_interruption_loses_no_other_trial(tmp_path, landscape, few_trials):
    def fragile(spec, draw):
        if len(tried) == 3:
            raise BanachError("training diverged")
        if len(tried) == 5:
            raise KeyboardInterrupt
        return bowl(spec, draw)

    few_trials(7)
    tried, spec = landscape(fragile), write_problem(tmp_path, **TINY_MLP)
    with pytest.raises(KeyboardInterrupt):
        banach.tune(spec, tmp_path / "best.yaml")
    result = banach.tune(spec, tmp_path / "best.yaml")
    assert [each.failure for each in result.trials] == ["", "", "training diverged", *[""] * 4]
    assert len(tried) == 7 + 1 + len(result.last_round)

    count = len(tried)
    assert banach.tune(spec, tmp_path / "best.yaml") == result
    assert len(tried) == count
    result.out.write_text("# my own edits")
    with pytest.raises(BanachError, match="already exists"):
        banach.tune(spec, result.out)


def test_ranges_narrow_the_search_and_methods_widen_it(cli, tmp_path, landscape, few_trials):
    few_trials(14)
    tried = landscape(lambda spec, draw: {"fno": 0.01}.get(spec.approximator.kind, 0.1))
    spec, out = write_problem(tmp_path, **TINY_MLP), tmp_path / "best.yaml"
    ranges = ["approximator.modes=2:5", "training.schedule=linear", "training.optimizer=adamw"]
    cli("tune", spec, "--out", out, "--method", "fno,kernel", *(f"--vary={r}" for r in ranges))
    assert {each.approximator.kind for each in tried} == {"mlp", "fno", "kernel"}
    assert {(t.training.schedule, t.training.optimizer.kind) for t in tried} == {
        ("linear", "adamw")
    }
    assert banach.load_spec(out).approximator.modes in Between(2, 5)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--vary=encoder.componets=4:9", "components"),
        ("--vary=encoder.components=9:4", "a range with values in it"),
        ("--vary=encoder.components=a:b", "two numbers"),
        ("--vary=encoder.components=0:4", "--vary: encoder.components"),
        ("--vary=data.test=0.1,0.2", "cannot search over data.test"),
        ("--method=fnoo", "no method or spec 'fnoo'"),
        ("--minutes=0", "a time above 0"),
    ],
)
def test_a_bad_option_is_refused_before_any_trial(cli, tmp_path, option, message):
    result = cli("tune", write_problem(tmp_path), "--out", tmp_path / "b.yaml", option, status=2)
    assert message in result.stderr
    assert not (tmp_path / "b.tuning").exists()


def test_the_ends_of_every_declared_range_are_valid_settings():
    problem = banach.load_spec("darcy").problem
    for role in ("encoder", "approximator", "decoder", "optimizer"):
        for component in banach.installed().kinds(role).values():
            for name, offered in component().search_space(problem).items():
                is_between = isinstance(offered, Between)
                for value in (offered.low, offered.high) if is_between else offered.values:
                    assert getattr(component(**{name: value}), name) == value


@pytest.mark.slow
def test_a_network_is_tuned_by_real_training(tmp_path, few_trials):
    few_trials(3)
    training = {"learning_rate": 1e-6, "epochs": 150, "batch_size": 8}
    spec = write_problem(tmp_path, **TINY_MLP, training=training)
    fixed = ["training.batch_size=8"]
    result = banach.tune(spec, tmp_path / "best.yaml", minutes=60, overrides=fixed)
    assert result.last_round[result.best] < 0.3 * result.last_round[0]


def test_an_empty_list_is_written_as_one(tmp_path):
    assert entry("symmetries", [], tmp_path, "") == ["symmetries: []"]
