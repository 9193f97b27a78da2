"""What the increment, noise, unrolling and the network each do for a rollout's error.

    PYTHONPATH=apebench-packages python benchmarks/step_training.py ks

It needs APEBench, installed as `apebench_scores.py` says. Every variant takes the same number of
steps. They are scored on another draw than APEBench's test runs, since they decide the defaults.
"""

import argparse

from apebench_scores import SCENARIOS, errors_by_step, score, scored_runs, stepper_of, train_banach
from machine import describe, table_head

ANOTHER_DRAW = 5

_NO_NOISE = "training.objective.noise=0"
_ONE_STEP = "training.objective.steps=1"
VARIANTS = {
    "next state": ["step.increment=false", _ONE_STEP, _NO_NOISE],
    "increment": [_ONE_STEP, _NO_NOISE],
    "noise": [_ONE_STEP],
    "unrolled": [_NO_NOISE],
    "pushforward": ["training.objective.pushforward=true"],
    "default": [],
    "fno": ["approximator={kind: fno}", "decoder=project", "training.optimizer=soap"],
    "resnet": ["approximator={kind: resnet, blocks: 4}", "decoder=project"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("variants", nargs="*", default=list(VARIANTS))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    scenario = SCENARIOS[arguments.scenario]
    shared = [f"training.epochs={arguments.epochs}", "training.batch_size=4"]

    print(describe("jax", "apebench"))
    print(table_head("Variant", "Training seconds", "Step 1", "Step 10", "Step 100", "Score"))
    for name in arguments.variants:
        model = train_banach(scenario, [*shared, *VARIANTS[name]])
        errors = errors_by_step(stepper_of(model), scored_runs(scenario, ANOTHER_DRAW))
        figures = " | ".join(f"{error:.2g}" for error in (*errors[[0, 9, 99]], score(errors)))
        print(f"| {name} | {model.metadata.history[-1].seconds:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
