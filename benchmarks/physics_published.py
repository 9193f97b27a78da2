"""Four published problems with no solved pair, beside solving first and then supervised training.

    python benchmarks/physics_published.py MINUTES [--inputs FOLDER]

Both ways have the same time. The second spends up to a third of it on solving, for at most 1000
pairs. FOLDER holds the test inputs of Wang, Wang and Perdikaris. Without it, others are drawn.
"""

import argparse
import time
from pathlib import Path

import banach
from banach.data import Pairs
from machine import describe, table_head
from physics_problems import PUBLISHED, Problem, error_of

TRIED = 10


def solved_in(problem: Problem, seconds: float) -> tuple[Pairs, float]:
    """As many pairs as can be solved in about so many seconds, and the time that they took."""
    spec = problem.load()
    inputs = spec.data.unsolved_inputs(spec.problem)
    started = time.perf_counter()
    problem.solved(spec, inputs[:TRIED])
    count = int(TRIED * seconds / (time.perf_counter() - started))
    started = time.perf_counter()
    pairs = problem.solved(spec, inputs[: max(count, TRIED)])
    return pairs, time.perf_counter() - started


def row(name: str, minutes: float, folder: Path | None) -> str:
    problem = PUBLISHED[name]
    test = problem.test_pairs(folder)
    model = banach.train(problem.load(f"training.minutes={minutes}"), quiet=True)
    pairs, seconds = solved_in(problem, 20 * minutes)
    spec = problem.supervised(f"training.minutes={max(minutes - seconds / 60, minutes / 2)}")
    supervised = banach.train(spec, data=pairs, quiet=True)
    cells = [
        name,
        f"{60 * minutes:.0f}",
        f"{error_of(model, test):.2%}",
        f"{len(pairs)} in {seconds:.0f} s",
        f"{error_of(supervised, test):.2%}",
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--inputs", type=Path)
    parser.add_argument("--only", nargs="*", default=PUBLISHED, choices=PUBLISHED)
    options = parser.parse_args()
    print(describe("banach", "jax"), end="\n\n")
    print(table_head("Problem", "Seconds", "From the equation", "Pairs solved", "From those pairs"))
    for name in options.only:
        print(row(name, options.minutes, options.inputs), flush=True)
