"""From a spec to its resolved settings, its data, its first operator and its phases."""

import math
from dataclasses import dataclass, replace
from typing import final

from banach.components.learning import Task
from banach.components.phases import Phase
from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import under_key
from banach.geometry.sampled import Sampling
from banach.model.building import build, resolved, sampling_of
from banach.model.datasets import split, training_pairs, with_labels
from banach.model.edits import digest_of
from banach.model.mistyped import check_pairs_obey
from banach.model.model import Model
from banach.model.physics import with_estimates
from banach.model.precision import with_enough_precision
from banach.model.solvers import is_solver
from banach.model.time_steps import check_declarations
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.training import fine_tuning
from banach.training.schedule import scheduled_optimizer


@final
@dataclass(frozen=True)
class Setup:
    """A run, ready to start.

    Attributes:
        spec: With the data's labels, and every default written out.
        splits: Its data.
        operator: Freshly initialised and not yet fitted, or else with the parent's arrays.
        parent: The model that is fine-tuned, if any.
    """

    spec: Spec
    splits: Splits
    operator: Operator
    parent: Model | None = None


def prepare(spec: Spec, pairs: Pairs | None = None, parent: Model | None = None) -> Setup:
    """Read and split the data, settle the defaults that depend on them, and build the operator.

    Args:
        spec: A checked spec.
        pairs: The pairs to train, validate and calibrate on. By default, the source's.
        parent: A model to fine-tune.
    """
    if parent is not None:
        spec = fine_tuning.inherited(spec, parent.spec, parent.operator.sampling)
    if pairs is None:
        with running_on(spec.hardware):
            pairs = training_pairs(spec)
            with under_key("data"):
                spec.data.check_test_data(spec.problem, pairs)
    if len(pairs):
        spec = with_enough_precision(spec, pairs)
    with running_on(spec.hardware):
        splits = with_estimates(spec, split(spec, pairs))
    if not len(pairs):
        spec = with_enough_precision(spec, splits.examples)
    with running_on(spec.hardware):
        check_declarations(spec, splits.training)
        if not spec.data.output_noise:
            check_pairs_obey(spec, splits.training)
        if parent is None:
            sampling = sampling_of(splits.examples)
            spec = with_defaults(with_labels(spec, pairs), sampling, splits.count)
            return Setup(_with_parent(spec, None), splits, build(spec, sampling))
        splits = fine_tuning.checked_splits(splits, parent)
        spec = with_defaults(spec, parent.operator.sampling, splits.count)
        spec = _with_parent(fine_tuning.labelled(spec, pairs), digest_of(parent.operator))
        return Setup(spec, splits, fine_tuning.rebuilt(parent.operator, spec), parent)


def with_defaults(spec: Spec, sampling: Sampling, pairs: int) -> Spec:
    """The spec with its stages' defaults, and the epochs for so many training `pairs`."""
    spec = resolved(spec, sampling)
    if spec.training.epochs or spec.training.minutes:
        return spec
    return _with_training(spec, epochs=_default_epochs(spec, pairs))


def phases_of(spec: Spec, splits: Splits) -> list[Phase]:
    """The objective's phases, which leave the frozen stages alone."""
    if is_solver(spec) and not len(splits.training):
        return []
    settings = spec.training
    task = Task(
        problem=spec.problem,
        approximator=spec.approximator,
        training=splits.training,
        validation=splits.validation,
        loss=settings.loss,
        optimizer=scheduled_optimizer(settings),
        epochs=settings.epochs or _default_epochs(spec, splits.count),
        batch_size=settings.batch_size,
        symmetries=spec.problem.symmetries if settings.augment else (),
        seed=settings.seed,
        unsolved=splits.unsolved,
        derivatives=spec.derivatives,
    )
    return [
        replace(phase, stages=tuple(role for role in phase.stages if role not in settings.frozen))
        for phase in settings.objective.phases(task)
    ]


def _default_epochs(spec: Spec, pairs: int) -> int:
    recipe = spec.training.objective.recipe(spec.approximator.recipe)
    steps_per_epoch = spec.training.objective.steps_per_epoch(pairs, spec.training.batch_size)
    return max(recipe.epochs, math.ceil(recipe.steps / steps_per_epoch))


def _with_parent(spec: Spec, digest: str | None) -> Spec:
    return _with_training(spec, parent=digest)


def _with_training(spec: Spec, **filled_in: object) -> Spec:
    """`Spec.with_training` for values that training works out, which need no check."""
    return spec.model_copy(update={"training": spec.training.model_copy(update=filled_in)})
