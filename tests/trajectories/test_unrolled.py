"""The objective `unrolled`: its loss and gradient, its windows, and whole runs of training."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from driven_waves import DATA, EXACT, X, driven_waves

import banach
from banach import BanachError, Field
from banach.data import Window
from banach.spec.loading import with_data
from banach.training import RelativeError
from banach.training.preparation import phases_of, prepare
from banach_plugins.training.losses.settings import L2
from banach_plugins.training.unrolled.modules import pushforward_error, rollout_error
from banach_plugins.training.unrolled.windows import one_step_of
from support import CIRCLE, RIDGE, TINY_FNO, Interrupt, circle, grid, relative

TINY = {
    "input": CIRCLE,
    "encoder": {"kind": "lift", "width": 4},
    "approximator": {"kind": "gated-filters", "layers": 1, "scales": 3},
    "decoder": "affine",
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drifting(runs, frames, x, seed=0):
    """Two waves that travel and fade, of shape (run, time, x)."""
    rng = np.random.default_rng(seed)
    time = np.arange(frames)[:, None]
    waves = [
        np.exp(-0.02 * k**2 * time) * np.sin(k * (x - 0.2 * time) + rng.uniform(0, 7, (runs, 1, 1)))
        for k in (1, 2)
    ]
    return sum(waves)


class Gain(eqx.Module):
    """The step u ↦ gain × u."""

    gain: jax.Array

    def __call__(self, function, query):
        return function.with_values(self.gain * function.values)

    def working_mesh(self, given):
        return given


@pytest.mark.parametrize(
    ("loss", "options", "value", "slope"),
    [
        (rollout_error, {}, (1 + 3 + 7) / 3, (1 + 4 + 12) / 3),
        (rollout_error, {"rematerialise": True}, (1 + 3 + 7) / 3, (1 + 4 + 12) / 3),
        (pushforward_error, {}, (1 + 7) / 2, (1 + 4) / 2),
    ],
    ids=["unrolled", "rematerialised", "pushforward"],
)
def test_the_loss_and_its_gradient_have_their_closed_forms(loss, options, value, slope):
    """The truth stands still, so the error after k steps is gain^k − 1."""
    mesh = grid(8, periodic=True)
    state = jnp.sin(2 * jnp.pi * jnp.asarray(mesh.coordinates))
    window = Window(start=state[None], mesh=mesh, targets=jnp.stack([state] * 3))
    space = Field(mesh.domain, 1)
    shares = L2().shares(space)
    error = RelativeError(L2(), space, dict.fromkeys(shares, 0.01), shares)

    def total(gain):
        return sum(loss(error, Gain(gain), window, **options).values())

    assert jax.jit(jax.value_and_grad(total))(2.0) == pytest.approx((value, slope), rel=1e-5)


def test_a_single_step_keeps_its_history_and_its_forcing_together():
    driven_waves(6, 8).to_netcdf("waves.nc")
    runs = prepare(banach.load_spec(EXACT | {"data": DATA})).splits.training.trajectories
    window = Window(
        start=jnp.asarray(runs.states.read([0, 1])[0]),
        mesh=runs.mesh,
        forcing=jnp.asarray(runs.forcing.read(np.arange(6))[0]),
        targets=jnp.asarray(runs.states.read(np.arange(2, 6))[0]),
    )
    keys = jax.random.split(jax.random.key(0), 40)
    drawn = jax.jit(jax.vmap(one_step_of, (None, 0)))(window, keys)
    start, push, target = map(np.asarray, (drawn.start, drawn.forcing, drawn.targets))
    constant = np.asarray(runs.constants.values)[0].sum(axis=0)
    driven = constant + (push[:, 1] + 2 * push[:, 2]) * np.sin(X)
    assert relative(target[:, 0], 1.2 * start[:, 1] - 0.8 * start[:, 0] + 0.1 * driven) < 1e-6
    assert len(np.unique(target, axis=0)) == 4


def phase_for(states, *overrides, channels=1):
    spec = TINY | {"input": CIRCLE | {"channels": channels}}
    setup = prepare(with_data(spec, states, overrides))
    (phase,) = phases_of(setup.spec, setup.splits)
    return phase


def test_the_noise_follows_each_channels_change_in_one_step():
    rising = np.arange(6)[:, None, None] * np.array([1e3, 1e-3])
    states = drifting(6, 1, circle(64))[..., None] + rising
    phase = phase_for(states, "training.objective={noise: 0.1, single: 0}", channels=2)
    window = Window(start=jnp.zeros((1, 2, 4096)), mesh=grid(4096, periodic=True))
    keys = jax.random.split(jax.random.key(0), 400)
    noisy = jax.vmap(lambda key: phase.draw.transforms[0](window, key).start[0])(keys)
    decades = np.log10(np.std(np.asarray(noisy), axis=2) / [1e2, 1e-4])
    assert decades[:, 0] == pytest.approx(decades[:, 1], abs=0.05)
    assert np.quantile(decades, [0, 0.5, 1]) == pytest.approx([-3, -1.5, 0], abs=0.15)


def test_short_runs_are_never_left_out_in_silence(caplog):
    states = drifting(12, 8, circle(8))
    states[::2, 3:] = np.nan
    assert phase_for(states).data.steps == 2
    assert not caplog.text
    assert phase_for(states, "training.objective.steps=5").data.steps == 5
    assert "have fewer than 5 steps" in caplog.text
    with pytest.raises(BanachError, match="at most 7, the steps in the longest training run"):
        phase_for(states, "training.objective.steps=8")


def test_it_is_the_default_for_networks_on_trajectories_alone():
    def objective(sections):
        return banach.load_spec({"input": CIRCLE, "data": DATA} | sections).training.objective

    assert objective(TINY_FNO).kind == "unrolled"
    assert objective(TINY | {"training": {"objective": {"steps": 8}}}).steps == 8
    assert objective(RIDGE).kind == "supervised"
    assert objective(TINY | {"data": "burgers"}).kind == "supervised"
    noisy = TINY | {"data": DATA | {"output_noise": 0.1}}
    assert objective(noisy).kind == "supervised"
    with pytest.raises(BanachError, match="rollouts would not see it"):
        objective(noisy | {"training": {"objective": "unrolled"}})
    with pytest.raises(BanachError, match="only a model of trajectories"):
        objective(TINY | {"data": "burgers", "training": {"objective": "unrolled"}})
    with pytest.raises(BanachError, match="unknown key") as typo:
        objective(TINY | {"data": DATA | {"histroy": 2}})
    assert "objective" not in str(typo.value)


@pytest.mark.slow
def test_a_streamed_run_with_symmetries_resumes_exactly_and_keeps_its_best_rollout():
    x = circle(16)
    xr.Dataset({"u": (("run", "time", "x"), drifting(12, 11, x))}, {"x": x}).to_netcdf("runs.nc")
    data = {
        "kind": "trajectories",
        "states": {"file": "runs.nc", "key": "u"},
        "symmetries": ["shift", "negate"],
        "stream": True,
    }
    training = {"epochs": 8, "optimizer": "adamw", "learning_rate": 0.03, "calibration": 0}
    spec = TINY | {"data": data, "training": training}
    whole = banach.train(spec, quiet=True)
    with pytest.raises(KeyboardInterrupt):
        banach.train(spec, "model", observers=[Interrupt(3)], quiet=True)
    resumed = banach.train(spec, "model", resume=True, quiet=True)
    assert eqx.tree_equal(resumed.operator, whole.operator)

    fresh = drifting(3, 11, x, seed=1)
    assert relative(whole.rollout(fresh[:, :1], 10), fresh[:, 1:]) < 0.1

    held_out = prepare(banach.load_spec(spec)).splits.validation.trajectories
    (run,) = np.asarray(held_out.states.read(np.arange(11)))[:, :, 0]
    errors = np.linalg.norm(whole.rollout(run[0], 10) - run[1:], axis=1)
    by_hand = np.mean(errors / np.linalg.norm(run[1:], axis=1))
    best = min(epoch.validation_error for epoch in whole.metadata.history)
    assert best == pytest.approx(by_hand, rel=0.01)


@pytest.mark.slow
def test_it_learns_from_subsets_of_each_runs_own_points():
    """Each run has its own number of points, and relaxes towards its own static field."""
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1, (12, 40, 1))
    points[::2, 32:] = np.nan
    level = np.sin(3 * points[..., 0] + rng.uniform(0, 7, (12, 1)))
    start = np.cos(5 * points[..., 0] + rng.uniform(0, 7, (12, 1)))
    states = level[:, None] + 0.8 ** np.arange(7)[:, None] * (start - level)[:, None]
    np.savez("runs.npz", x=points, u=states, level=level)
    mesh = {"file": "runs.npz", "key": "x"}
    spec = {
        "input": {"domain": {"x": [0, 1]}},
        "encoder": {"kind": "lift", "width": 6},
        "approximator": {"kind": "token-attention", "layers": 1, "tokens": 2, "heads": 1},
        "decoder": "affine",
        "data": {
            "kind": "trajectories",
            "states": {"file": "runs.npz", "key": "u", "points": mesh},
            "static": {"file": "runs.npz", "key": "level"},
        },
        "training": {
            "objective": {"points": 16, "steps": 3, "pushforward": True},
            "epochs": 30,
            "batch_size": 4,
            "optimizer": "adamw",
            "learning_rate": 0.02,
        },
    }
    assert banach.train(spec, quiet=True).evaluate().relative_l2 < 0.02
