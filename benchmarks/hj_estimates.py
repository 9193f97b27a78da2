"""The error beside its estimate, over drawn Hamiltonians, data and times, at default settings.

    python benchmarks/hj_estimates.py [--first 0] [--count 300]

Each problem goes through `Model.solve`. A quarter give their initial data as samples, and the rest
as an expression. `hj_drawn.py` draws them, and has their exact solutions.
"""

import argparse
import time
from collections import Counter
from typing import NamedTuple

import numpy as np

import banach
from hj_cases import untrained
from hj_drawn import draw
from machine import describe

#: Points on each axis of sampled data, and of the answer, in one and in two dimensions.
SAMPLES, QUERIES = {1: 256, 2: 96}, {1: 128, 2: 20}


class Outcome(NamedTuple):
    family: str
    method: str
    error: float = np.nan
    estimate: float = np.nan


def attempt(number: int) -> Outcome:
    """Solve the problem with this number."""
    rng = np.random.default_rng([0, number])
    problem = draw(rng)
    data = {"kind": "hamilton-jacobi", **problem.data}
    model = untrained({"input": problem.space, "data": data})
    domain = model.spec.problem.input.domain
    samples = None
    if rng.random() < 0.25:
        samples = problem.initial(banach.Grid.of(domain, SAMPLES[domain.dimension]).coordinates)
    query = banach.Grid.of(domain, QUERIES[domain.dimension])
    try:
        result = model.solve(samples, resolution=query.shape)
    except banach.BanachError as refusal:
        return Outcome(problem.family, f"refused, {refusal.message}")
    (values,) = result.filter_by_attrs(role="prediction").values()
    error = np.abs(values.values.reshape(query.shape) - problem.solution(query.coordinates)).max()
    return Outcome(problem.family, result["method"].item(), error, result["error_estimate"].item())


def summarise(outcomes: list[Outcome]) -> None:
    answered = [each for each in outcomes if np.isfinite(each.estimate)]
    errors, estimates = np.array([(each.error, each.estimate) for each in answered]).T
    ratios = errors / estimates
    print(f"{len(outcomes)} problems, {len(outcomes) - len(answered)} refused")
    print("families:", dict(Counter(each.family for each in outcomes)))
    print("methods:", dict(Counter(each.method.split(",")[0] for each in outcomes)))
    print(f"error: median {np.median(errors):.1e}, largest {errors.max():.1e}")
    print(f"error / estimate: median {np.median(ratios):.2g}, largest {ratios.max():.2g}")
    print(f"above the estimate: {np.sum(ratios > 1)}; above three times it: {np.sum(ratios > 3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    arguments = parser.parse_args()
    print(describe("banach", "jax"))
    outcomes = []
    for number in range(arguments.first, arguments.first + arguments.count):
        started = time.process_time()
        outcomes.append(attempt(number))
        family, method, error, estimate = outcomes[-1]
        seconds = time.process_time() - started
        figures = f"{seconds:5.1f} s  error {error:.2e}  estimate {estimate:.2e}"
        print(f"{number:3} {family:10} {figures}  {method}", flush=True)
    summarise(outcomes)


if __name__ == "__main__":
    main()
