"""Trains on from a parent model's weights, in its normalisers and bases."""

from collections.abc import Sequence
from dataclasses import replace

from banach.components.phases import Phase
from banach.components.stages import STAGES
from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import BanachError, SpecError, under_key
from banach.geometry.sampled import Sampling
from banach.model.building import count_numbers, outline, resolved, split_weights
from banach.model.datasets import with_labels
from banach.model.model import Model
from banach.model.test_data import was_seen
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.operator.trees import arrays_by_path, filled
from banach.settings import Settings
from banach.spec.inference import type_errors
from banach.spec.model import Spec
from banach.training.identity import differences

_SIDES = ("input", "output")
#: Of the approximator's default learning rate. The full rate makes it forget what it had learnt.
_RATE_SHARE = 0.05


def inherited(spec: Spec, parent: Spec, sampling: Sampling) -> Spec:
    """`spec`, with the parent's spaces, labels and stages, and its precision unless one is given.

    A setting that `spec` leaves out is the parent's. One that differs from it is refused.
    Unless it gives a learning rate, the default is lowered.
    """
    parent = resolved(parent, sampling)
    sections: dict[str, Settings] = {}
    for name in (*_SIDES, *STAGES):
        _check_agrees(name, spec, parent)
        sections[name] = getattr(parent, name)
    if parent.step is not None:
        _check_same_step(spec, parent)
        sections["step"] = parent.step
    if spec.physics is None and parent.physics is not None:
        sections["physics"] = parent.physics  # its weights rely on its conditions
    for side in _SIDES:
        # How labels are matched is a property of the new data.
        sections[side] = sections[side].model_copy(update={"match": getattr(spec, side).match})
    if "precision" not in spec.hardware.model_fields_set and parent.hardware.dtype == "float64":
        sections["hardware"] = spec.hardware.model_copy(update={"precision": "float64"})
    if "learning_rate" not in spec.training.model_fields_set:
        rate = _RATE_SHARE * spec.training.learning_rate
        sections["training"] = spec.training.model_copy(update={"learning_rate": rate})
    spec = spec.model_copy(update=sections)
    errors = type_errors(dict(spec), spec.registry)
    if errors:
        raise SpecError(errors)
    return spec


def labelled(spec: Spec, pairs: Pairs) -> Spec:
    """The spec with the labels of `pairs`, on each side where the parent had none."""
    new = with_labels(spec, pairs)
    spaces = {side: getattr(new, side) for side in _SIDES if getattr(spec, side).labels is None}
    return spec.model_copy(update=spaces)


def checked_splits(splits: Splits, parent: Model) -> Splits:
    """The splits, less the validation pairs that the parent saw, which would flatter it."""
    operator, training = parent.operator, splits.training
    with under_key("data"):
        check_placed(operator.input, "input", training.inputs.mesh, operator.sampling.input)
        check_placed(operator.output, "output", training.outputs.mesh, operator.sampling.output)
    if not len(splits.validation):
        return splits
    seen = was_seen(operator, parent.metadata, splits.validation)
    return replace(splits, validation=splits.validation[~seen])


def rebuilt(parent: Operator, spec: Spec) -> Operator:
    """The operator of `spec`, built for the parent's data and holding the parent's arrays."""
    try:
        operator: Operator = filled(outline(spec, parent.sampling), arrays_by_path(parent))
    except ValueError as error:
        raise BanachError(
            f"the parent model's weights do not fit this spec: {error}",
            hint="give data of the same kind as the parent's, or train a new model",
        ) from None
    return operator


def check_trains_something(operator: Operator, phases: Sequence[Phase], spec: Spec) -> None:
    """Refuse to fine-tune where gradient descent has no weight to change."""
    if any(count_numbers(split_weights(operator, phase.stages)[0]) for phase in phases):
        return
    if spec.training.frozen and count_numbers(split_weights(operator)[0]):
        message = "every stage that has weights to train is frozen"
        raise BanachError(message, hint="freeze fewer", key=("training", "frozen"))
    # A new closed-form fit would keep nothing of what the parent learnt.
    raise BanachError(
        f"'{spec.approximator.kind}' has no weights to descend on, so it cannot be fine-tuned",
        hint="train a new model on the old and the new pairs together, which takes no longer",
        key=("approximator",),
    )


def _check_same_step(spec: Spec, parent: Spec) -> None:
    if spec.step is not None:
        _check_agrees("step", spec, parent)
    if spec.problem.input.channels != parent.problem.input.channels:
        raise BanachError(
            f"the parent model reads {parent.problem.input}, and these data give "
            f"{spec.problem.input}",
            hint="keep its history, and give as many parameters, static fields and forcings",
            key=("data",),
        )


def _check_agrees(name: str, spec: Spec, parent: Spec) -> None:
    given = getattr(spec, name)
    stated = {"kind", *given.model_fields_set} - {"labels", "match"}
    if name in _SIDES and given.type == getattr(parent, name).type:
        stated -= {"periodic", "grid"}  # they may say the same in other words
    old, new = (each.model_dump(mode="json", include={name})[name] for each in (parent, spec))
    new = {key: value for key, value in new.items() if key in stated and value is not None}
    if new.get("kind") != old.get("kind"):
        new = {"kind": new["kind"]}
    changes = list(differences({key: old.get(key) for key in new}, new))
    if name in _SIDES and list(new["domain"]) != list(old["domain"]) and not changes:
        changes = [f"the axes were in the order {', '.join(old['domain'])}"]
    if changes:
        raise BanachError(
            f"expected the same as in the parent model, but {'; '.join(changes)}",
            hint="fine-tuning keeps the parent's spaces and stages: leave these settings out",
            key=(name,),
        )
