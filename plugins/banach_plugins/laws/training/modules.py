"""The tests of the laws about training a whole operator."""

from dataclasses import dataclass, replace
from typing import Self, final

import numpy as np

from banach import Field, Spec, train
from banach.components import Case
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach.operator import apply_to_all
from banach.testing import Subject, assert_close, dry_run, synthetic_pairs
from banach.training import augmented
from banach_plugins.training.optimizers.settings import AdamW

#: The fields of a space take these factors in turn, and its channels these offsets.
_INPUT_SCALES = (3e4, 2e-3, 7.0)
_OUTPUT_SCALES = (4e-3, 5e4, 0.3)
_OFFSETS = (20.0, -7.0, 3.0)

#: Of the synthetic pairs, these are kept out of training to compare predictions on.
_HELD_OUT = 4


def check_training_step(subject: Subject, case: Case) -> None:
    pairs = synthetic_pairs(subject.spec, uneven=case["uneven"])
    for name, result in dry_run(subject.spec, pairs).items():
        assert np.isfinite(result).all(), f"{name} is not finite"


@final
@dataclass(frozen=True)
class _Units:
    """The change u ↦ scale × (u + offset), with one of each for every channel."""

    scale: Floats
    offset: Floats

    @classmethod
    def of(cls, space: Field, scales: tuple[float, ...]) -> Self:
        """A change in which the components of a vector or tensor keep a common unit."""
        scale = np.ones(space.channels)
        for index, quantity in enumerate(space.quantities):
            scale[list(quantity.channels)] = scales[index % len(scales)]
        return cls(scale, np.resize(_OFFSETS, space.channels))

    def without_offset(self) -> Self:
        return replace(self, offset=np.zeros_like(self.offset))

    def apply(self, functions: Functions) -> Functions:
        channels_last = np.moveaxis(functions.values, 1, -1)
        return functions.with_values(np.moveaxis(self.scale * (channels_last + self.offset), -1, 1))

    def undo(self, functions: Functions) -> Functions:
        channels_last = np.moveaxis(functions.values, 1, -1)
        return functions.with_values(np.moveaxis(channels_last / self.scale - self.offset, -1, 1))


def check_units(subject: Subject, case: Case) -> None:
    spec = _with_short_training(subject.spec)
    pairs = synthetic_pairs(spec)
    input_units = _Units.of(spec.problem.input, _INPUT_SCALES)
    output_units = _Units.of(spec.problem.output, _OUTPUT_SCALES)
    if spec.problem.symmetries:
        input_units, output_units = _that_keep_symmetries(spec, pairs, input_units, output_units)
    if spec.problem.stepping is not None:
        input_units, output_units = _with_one_unit_of_state(spec, input_units, output_units)

    expected = _train_and_predict(spec, pairs)
    changed = Pairs(input_units.apply(pairs.inputs), output_units.apply(pairs.outputs))
    found = output_units.undo(_train_and_predict(spec, changed))
    what = "training on rescaled and offset channels gives another model"
    assert_close(found.values, expected.values, what, 1e-6)


def _with_short_training(spec: Spec) -> Spec:
    """The spec with a few steps of its own objective and loss, in double precision."""
    spec = spec.with_training(
        epochs=2,
        batch_size=6,
        minutes=None,
        samples=None,
        calibration=0.0,
        frozen=(),
        parent=None,
        observers=(),
        # An optimiser sees no units, and one that takes eigenvectors would magnify rounding.
        optimizer=AdamW(),
    )
    hardware = spec.hardware.model_copy(update={"precision": "float64", "devices": 1})
    source = spec.data.model_copy(update={"output_noise": 0.0})
    # Random pairs conserve nothing, and are negative in places.
    step = spec.step and spec.step.model_copy(update={"conserve": False, "positive": False})
    return spec.model_copy(update={"hardware": hardware, "data": source, "step": step})


def _with_one_unit_of_state(spec: Spec, inputs: _Units, outputs: _Units) -> tuple[_Units, _Units]:
    """The changes, such that a step's states all change alike, and its lengths have no offset."""
    stepping = spec.problem.stepping
    assert stepping is not None
    channels = stepping.channels(spec.problem.output.channels)
    if not inputs.offset.any():
        outputs = outputs.without_offset()
    scale, offset = inputs.scale.copy(), inputs.offset.copy()
    scale[channels.states] = np.tile(outputs.scale, stepping.history)
    offset[channels.states] = np.tile(outputs.offset, stepping.history)
    offset[channels.intervals] = 0
    return _Units(scale, offset), outputs


def _that_keep_symmetries(
    spec: Spec, pairs: Pairs, input_units: _Units, output_units: _Units
) -> tuple[_Units, _Units]:
    """The changes, less any offset that would make one of the problem's symmetries false.

    For example, an operator that is odd about zero is no longer odd once its data are offset.
    """
    problem = spec.problem
    changed = Pairs(input_units.apply(pairs.inputs), output_units.apply(pairs.outputs))
    moved = augmented(pairs, problem, problem.symmetries, seed=0)
    changed_and_moved = augmented(changed, problem, problem.symmetries, seed=0)
    if not np.allclose(input_units.undo(changed_and_moved.inputs).values, moved.inputs.values):
        input_units = input_units.without_offset()
    if not np.allclose(output_units.undo(changed_and_moved.outputs).values, moved.outputs.values):
        output_units = output_units.without_offset()
    return input_units, output_units


def _train_and_predict(spec: Spec, pairs: Pairs) -> Functions:
    operator = train(spec, data=pairs[_HELD_OUT:], quiet=True).operator
    query = pairs.outputs.mesh
    return Functions(apply_to_all(operator, pairs.inputs[:_HELD_OUT], query), query)
