"""Compiles a spec for its hardware target, and reports the cost."""

import time
from dataclasses import dataclass
from typing import Any, final

import equinox as eqx
import jax

from banach.errors import BanachError
from banach.geometry.sampled import Sampled
from banach.model.building import count_numbers, split_weights
from banach.model.complexity import Complexity, complexity
from banach.runtime.batching import current_device
from banach.runtime.devices import running_on
from banach.runtime.exhaustion import reporting_exhaustion
from banach.runtime.memory import device_memory, program_bytes
from banach.spec.loading import SpecLike, load_spec
from banach.spec.model import Spec
from banach.training.executors.choosing import executor_for
from banach.training.executors.plans import Plan
from banach.training.executors.step import Step
from banach.training.preparation import Setup, phases_of, prepare


@final
@dataclass(frozen=True)
class Compiled:
    """What an operator costs at the training resolution, by XLA's own analysis."""

    platform: str
    devices: int
    precision: str
    #: Numbers that gradient descent learns.
    parameters: int
    #: Numbers that are fitted in closed form, such as bases and normalisers.
    fitted_numbers: int
    complexity: Complexity
    #: For one sample's prediction. XLA counts the body of a loop once.
    flops: int
    #: For one training step or, if there is none, one prediction.
    peak_memory_bytes: int
    #: How each phase's step is run, as chosen from the shapes and the memory.
    plans: list[Plan]
    training_steps: int
    compile_seconds: float
    #: What the source found on probing the problem.
    findings: dict[str, float | str]


def compile_spec(spec: Spec | SpecLike) -> Compiled:
    """Read the data's shapes, and compile the prediction and the training step."""
    spec = spec if isinstance(spec, Spec) else load_spec(spec)
    with spec.locating(), reporting_exhaustion():
        setup = prepare(spec)
        with running_on(setup.spec.hardware):
            return _compiled(setup)


def _compiled(setup: Setup) -> Compiled:
    spec, operator = setup.spec, setup.operator
    started = time.monotonic()
    arrays, static = eqx.partition(operator, eqx.is_array)

    def predict(arrays: Any, function: Sampled) -> Any:
        return eqx.combine(arrays, static)(function, operator.sampling.output)

    sample = jax.tree.map(lambda values: values[0], setup.splits.inputs[:1].batch())
    prediction = jax.jit(predict).lower(arrays, sample)
    program = prediction.compile()
    memory = program_bytes(program)
    steps = 0
    plans = []
    for phase in phases_of(spec, setup.splits):
        step = Step(operator, phase)
        if step.weights:
            executor = executor_for(step)
            memory = max(memory, executor.peak_bytes)
            plans.append(executor.plan)
            steps += phase.steps
    available = device_memory(spec.hardware)
    if memory > available:
        raise BanachError(
            f"a prediction needs {memory / 2**30:.3g} GiB, and a device has "
            f"{available / 2**30:.3g} GiB",
            hint="use a lower resolution, or smaller stages",
            key=("hardware",),
        )
    # Counted before optimisation, which hides products inside library calls.
    costs = prediction.cost_analysis() or program.cost_analysis() or {}
    weights, rest = split_weights(operator)
    return Compiled(
        platform=current_device().platform,
        devices=spec.hardware.devices,
        precision=spec.hardware.precision,
        parameters=count_numbers(weights),
        fitted_numbers=count_numbers(rest),
        complexity=complexity(spec, operator, trained=False),
        flops=int(costs.get("flops", 0)),
        peak_memory_bytes=memory,
        plans=plans,
        training_steps=steps,
        compile_seconds=round(time.monotonic() - started, 2),
        findings=spec.data.probe(spec.problem, setup.splits.examples),
    )
