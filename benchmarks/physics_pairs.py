"""What the equation adds to 20 and to 1000 solved pairs, in the same training time.

python benchmarks/physics_pairs.py MINUTES
"""

import argparse

import banach
import physics_truth
from banach.data import Pairs
from machine import describe, table_head
from physics_problems import PUBLISHED, TEST_SEED, Problem, error_of

POISSON = {
    "input": {"domain": {"x": [0, 1], "y": [0, 1]}, "channels": ["g"]},
    "output": {"channels": ["u"]},
    "encoder": {"kind": "lift", "width": 12},
    "approximator": {"kind": "fno", "layers": 3, "modes": 6},
    "decoder": {"kind": "project", "hidden": 24},
    "physics": {"equations": ["-laplacian(u) = g"], "conditions": {"boundary": "u = 0"}},
    "data": {"kind": "equation", "resolution": 32},
    "training": {"batch_size": 4},
}
PROBLEMS = {
    "diffusion-reaction": PUBLISHED["diffusion-reaction"],
    "burgers": PUBLISHED["burgers"],
    "poisson": Problem(POISSON, lambda sources, _: physics_truth.poisson(sources)),
}
#: The solved inputs are others than the unsolved ones and the test's.
SOLVED_SEED = 2


def drawn_pairs(problem: Problem, count: int, seed: int) -> Pairs:
    spec = problem.load(f"data.seed={seed}", f"data.unsolved={count}")
    return problem.solved(spec, spec.data.unsolved_inputs(spec.problem))


def row(name: str, count: int, minutes: float) -> str:
    problem, budget = PROBLEMS[name], f"training.minutes={minutes}"
    pairs, test = drawn_pairs(problem, count, SOLVED_SEED), drawn_pairs(problem, 100, TEST_SEED)
    alone, helped = (
        error_of(banach.train(spec, data=pairs, quiet=True), test)
        for spec in (problem.supervised(budget), problem.load(budget))
    )
    return f"| {name} | {count} | {alone:.2%} | {helped:.2%} | {helped / alone:.2f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--pairs", nargs="*", type=int, default=[20, 1000])
    parser.add_argument("--only", nargs="*", default=PROBLEMS, choices=PROBLEMS)
    options = parser.parse_args()
    print(describe("banach", "jax"), end="\n\n")
    print(table_head("Problem", "Pairs", "Pairs alone", "With the equation", "Ratio"))
    for count in options.pairs:
        for name in options.only:
            print(row(name, count, options.minutes), flush=True)
