"""APEBench (Koehler et al., 2024): Banach and its best baseline, on its own data and metric.

APEBench needs an older exponax than Banach does, so install it into a folder of its own:

    pip install --no-deps --target apebench-packages \
        apebench==0.1.1 exponax==0.1.0 pdequinox==0.1.2 trainax==0.0.2 seaborn tqdm
    PYTHONPATH=apebench-packages python benchmarks/apebench_scores.py

The score is the geometric mean, over steps 1 to 100, of the test runs' mean relative error.
"""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import apebench
import equinox as eqx
import exponax
import jax
import numpy as np

import banach
from machine import describe, table_head

SCORED_STEPS = 100


@dataclass(frozen=True)
class Scenario:
    """One of APEBench's problems, with its best baseline and that one's published score."""

    name: str
    axes: int
    points: int
    baseline: str
    published: float
    #: Of Banach's training. Each has 600 steps.
    epochs: int = 6

    def build(self, **settings: Any) -> Any:
        return apebench.scenarios.scenario_dict[self.name](
            num_spatial_dims=self.axes,
            num_points=self.points,
            test_temporal_horizon=SCORED_STEPS,
            **settings,
        )


SCENARIOS = {
    "burgers": Scenario("diff_burgers", 1, 160, "Res;26;8;relu", 0.013, epochs=12),
    "kdv": Scenario("diff_kdv", 1, 160, "Dil;2;32;2;relu", 0.08),
    "ks": Scenario("diff_ks", 1, 160, "Dil;2;32;2;relu", 0.16),
    "ks-2d": Scenario("diff_ks", 2, 32, "Dil;2;26;2;relu", 0.29, epochs=3),
}


@cache
def training_runs(scenario: Scenario) -> np.ndarray:
    """The 50 runs of 50 steps, of shape (run, time, *points)."""
    return np.asarray(scenario.build().get_train_data())[:, :, 0]


@cache
def scored_runs(scenario: Scenario, seed: int = 773) -> jax.Array:
    """The 30 test runs, of shape (run, time, channel, *points). The default is APEBench's draw."""
    return scenario.build(test_seed=seed).get_test_data()


def errors_by_step(stepper: Callable[[jax.Array], jax.Array], runs: jax.Array) -> np.ndarray:
    """APEBench's `mean_nRMSE` after each step."""

    def of_run(run: jax.Array) -> jax.Array:
        predicted = exponax.rollout(stepper, SCORED_STEPS)(run[0])
        return jax.vmap(exponax.metrics.nRMSE)(predicted, run[1:])

    return np.asarray(jax.lax.map(of_run, runs), float).mean(axis=0)


def score(errors: np.ndarray) -> float:
    return float(np.exp(np.log(errors).mean()))


def count_weights(network: Any) -> int:
    return sum(array.size for array in jax.tree.leaves(eqx.filter(network, eqx.is_array)))


def train_banach(scenario: Scenario, overrides: Sequence[str]) -> banach.Model:
    """One spec serves all scenarios. Two of the 50 runs are held back to choose the epoch."""
    spec = {
        "input": {"domain": {name: [0, 1] for name in "xy"[: scenario.axes]}, "periodic": True},
        "encoder": {"kind": "lift", "width": 16, "coordinates": False},
        "approximator": {"kind": "gated-filters", "layers": 2},
        "decoder": "affine",
        "step": {"conserve": True},
        "data": {"kind": "trajectories", "test": 0},
        "training": {"epochs": scenario.epochs, "calibration": 0},
    }
    return banach.train(spec, data=training_runs(scenario), overrides=overrides, quiet=True)


def stepper_of(model: banach.Model) -> Callable[[jax.Array], jax.Array]:
    grid = model.operator.sampling.input
    return lambda state: model.operator(banach.Sampled(state, grid), grid).values


def train_baseline(scenario: Scenario, steps: int) -> Any:
    """APEBench's network, trainer and schedule, which is shrunk to the number of `steps`."""
    built = scenario.build(optim_config=f"adam;{steps};warmup_cosine;0.0;1e-3;{steps // 5}")
    network_key, shuffle_key = jax.random.split(jax.random.PRNGKey(0))
    network = built.get_network(scenario.baseline, network_key)
    return built.get_trainer(train_config="one")(network, shuffle_key, spawn_tqdm=False)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baseline-steps", type=int, default=10_000, help="0 leaves it out")
    arguments = parser.parse_args()

    print(describe("jax", "apebench"))
    print(table_head("Scenario", "Model", "Weights", "Steps", "Seconds", "Score", "Published"))
    for name in arguments.scenarios:
        scenario = SCENARIOS[name]
        runs = scored_runs(scenario)
        for seed in range(arguments.seeds):
            started = time.perf_counter()
            model = train_banach(scenario, [f"training.seed={seed}"])
            seconds = time.perf_counter() - started
            training = model.spec.training
            steps = training.epochs * math.ceil(model.operator.sampling.count / training.batch_size)
            found = score(errors_by_step(stepper_of(model), runs))
            print(
                f"| {name} | Banach, seed {seed} | {count_weights(model.operator)} | {steps} "
                f"| {seconds:.0f} | {found:.2g} | |",
                flush=True,
            )
        if arguments.baseline_steps:
            started = time.perf_counter()
            network = jax.block_until_ready(train_baseline(scenario, arguments.baseline_steps))
            seconds = time.perf_counter() - started
            found = score(errors_by_step(network, runs))
            print(
                f"| {name} | {scenario.baseline} | {count_weights(network)} "
                f"| {arguments.baseline_steps} | {seconds:.0f} | {found:.2g} "
                f"| {scenario.published} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
