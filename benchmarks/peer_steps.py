"""One step beside a peer's, with the same architecture, batch, loss and optimiser."""

import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from machine import alone, table_head
from peer_recipes import peer_fno

BATCH, HIDDEN, SECONDS = 20, 64, 3
#: Width and modes, by dimension.
SIZES = {1: (64, 16), 2: (32, 12), 3: (16, 6)}
#: Stops glibc from handing large blocks back to the system, and faulting them in again.
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "20000000000"}
CASES = ("1024", "64x64", "128x128", "32x32x32", "predict 64x64")

Shape = tuple[int, ...]


class Timing(NamedTuple):
    seconds: float
    first_seconds: float
    #: The whole process's, and its growth from just before the model was built.
    peak_bytes: int
    added_bytes: int


def fields(shape: Shape) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((2, BATCH, *shape), np.float32)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def timed(run: Callable[[], object], before: int) -> Timing:
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < SECONDS:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return Timing(statistics.median(times[2:]), times[0], peak_bytes(), peak_bytes() - before)


def banach_setup(shape: Shape):
    import banach
    from banach.training.preparation import prepare

    width, modes = SIZES[len(shape)]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            path := Path(folder, "fields.npz"), input=fields(shape)[0], output=fields(shape)[1]
        )
        arrays = {side: {"file": path, "key": side} for side in ("input", "output")}
        spec = {
            "input": {"domain": dict.fromkeys("xyz"[: len(shape)], (0, 1)), "grid": "left"},
            "encoder": {"kind": "lift", "width": width},
            "approximator": {"kind": "fno", "modes": modes, "padding": 0},
            "decoder": {"kind": "project", "hidden": HIDDEN},
            "data": {"kind": "files", **arrays, "test": 0},
            "hardware": {"platform": "cpu"},
            "training": {"batch_size": BATCH, "validation": 0, "optimizer": "adamw"},
        }
        return prepare(banach.load_spec(spec))


def time_banach(shape: Shape, predicts: bool) -> Timing:
    import jax

    from banach.operator import apply_to_all
    from banach.runtime.devices import running_on
    from banach.training.executors.base import Dispatch
    from banach.training.executors.choosing import executor_for
    from banach.training.executors.step import Step
    from banach.training.preparation import phases_of

    before, setup = peak_bytes(), banach_setup(shape)
    with running_on(setup.spec.hardware):
        if predicts:
            inputs = setup.splits.training.inputs
            return timed(lambda: apply_to_all(setup.operator, inputs, inputs.grid), before)
        (phase,) = phases_of(setup.spec, setup.splits)
        step = Step(setup.operator, phase)
        executor = cache(executor_for)  # so that the first call's time includes compilation
        state = [step.weights, step.initial_optimizer(step.weights)]
        one_step = Dispatch(0, np.full(2, 0.5), np.zeros(1, bool), np.inf)

        def run() -> None:
            outcome = executor(step).run(*state, one_step)
            state[:] = jax.block_until_ready((outcome.weights, outcome.optimizer))

        return timed(run, before)


def _activating_once(blocks, values, index, output_shape=None):
    """The peer's own parts. Its own layer would spend time on a second GELU that ours lacks."""
    values = blocks.convs[index](values) + blocks.fno_skips[index](values)
    return blocks.non_linearity(values) if index < blocks.n_layers - 1 else values


def time_peer(shape: Shape, predicts: bool, *, compiles: bool) -> Timing:
    import torch
    from neuralop import LpLoss

    before, model = peak_bytes(), peer_fno(len(shape), *SIZES[len(shape)], HIDDEN)
    model.fno_blocks.forward = partial(_activating_once, model.fno_blocks)
    inputs, outputs = torch.from_numpy(fields(shape))[:, :, None]
    optimizer, relative_l2 = torch.optim.AdamW(model.parameters()), LpLoss(d=len(shape))
    model = torch.compile(model) if compiles else model
    if predicts:
        with torch.inference_mode():
            return timed(lambda: model(inputs), before)

    def run() -> None:
        optimizer.zero_grad()
        relative_l2(model(inputs), outputs).backward()
        optimizer.step()

    return timed(run, before)


def product_flops(shape: Shape, predicts: bool) -> int:
    """The operations in the matrix products of Banach's step."""
    import equinox as eqx
    import jax
    from jax.extend.core import jaxprs_in_params

    from banach.training.preparation import phases_of

    def count(jaxpr) -> int:
        total = sum(count(inner) for eq in jaxpr.eqns for inner in jaxprs_in_params(eq.params))
        for eq in (eq for eq in jaxpr.eqns if eq.primitive.name == "dot_general"):
            summed = [eq.invars[0].aval.shape[i] for i in eq.params["dimension_numbers"][0][0]]
            total += 2 * eq.outvars[0].aval.size * int(np.prod(summed))
        return total

    setup = banach_setup(shape)
    (phase,) = phases_of(setup.spec, setup.splits)
    batch = phase.data.inputs.batch(), phase.data.outputs.batch()
    operator, sample = setup.operator, jax.tree.map(lambda each: each[0], batch)

    def loss(operator, sample):
        return sum(phase.loss(operator, sample).values())

    function = loss if predicts else eqx.filter_grad(loss)
    return BATCH * count(eqx.filter_make_jaxpr(function)(operator, sample)[0].jaxpr)


def product_rate(size: int = 2048) -> float:
    """Operations a second in one large float32 product, by NumPy's BLAS on all the cores."""
    matrix = np.ones((size, size), np.float32)
    return 2 * size**3 / timed(lambda: matrix @ matrix, 0).seconds


def report(cases: list[str]) -> None:
    rate = alone(product_rate)
    print(f"A large matrix product runs at {rate / 1e9:.0f} GFLOP/s.\n")
    print(
        table_head(
            *("Case", "Allocator", "Banach, ms", "Eager, ms", "Compiled, ms", "Ratio"),
            *("Share of rate", "First call, s", "Peak memory, MB", "Added memory, MB"),
        )
    )
    sides = time_banach, *(partial(time_peer, compiles=each) for each in (False, True))
    for case in cases:
        arguments = tuple(map(int, case.split()[-1].split("x"))), case.startswith("predict")
        flops = alone(product_flops, *arguments)
        with tempfile.TemporaryDirectory() as folder:
            cold = {"JAX_ENABLE_COMPILATION_CACHE": "false", "TORCHINDUCTOR_CACHE_DIR": folder}
            for name, allocator in (("tuned", TUNED_ALLOCATOR), ("default", {})):
                with mock.patch.dict(os.environ, cold | allocator):
                    ours, eager, compiled = (alone(side, *arguments) for side in sides)
                cells = [
                    *(f"{1000 * each.seconds:.0f}" for each in (ours, eager, compiled)),
                    f"{min(eager.seconds, compiled.seconds) / ours.seconds:.1f}×",
                    f"{flops / ours.seconds / rate:.0%}",
                    f"{ours.first_seconds:.1f}, {compiled.first_seconds:.1f}",
                    *(
                        f"{mine / 1e6:.0f}, {min(theirs) / 1e6:.0f}"
                        for mine, *theirs in zip(ours[2:], eager[2:], compiled[2:], strict=True)
                    ),
                ]
                print(f"| {case} | {name} | {' | '.join(cells)} |", flush=True)
