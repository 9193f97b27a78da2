"""Finds the data that a model may be scored on: those that it has not seen."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.streams import spans
from banach.errors import BanachError, under_key
from banach.geometry.grids import Grid, Shape
from banach.geometry.sampled import Mesh
from banach.model.data_paths import naming_missing_files
from banach.model.metadata import Metadata
from banach.model.reading import read_test_pairs, read_training_pairs
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.runtime.devices import running_on
from banach.spec.model import Spec


def was_seen(operator: Operator, metadata: Metadata, *sets: Pairs) -> NDArray[np.bool_]:
    """For each pair of the sets, whether the model or a parent of it was trained on it."""

    def on(functions: Functions, mesh: Mesh) -> Functions:
        return functions if functions.mesh.per_sample else functions.on(mesh)

    # Even with no sketch, a pair is known by its hash on a coarser grid that nests in its own.
    sampling = operator.sampling
    hashes = [
        Pairs(on(pairs.inputs, sampling.input), on(pairs.outputs, sampling.output)).fingerprints
        for pairs in sets
    ]
    is_seen = metadata.seen.includes(*sets)
    for sketch in metadata.seen.sketches:
        is_seen |= sketch.has_hash(np.concatenate(hashes))
    return is_seen


def is_left_out(operator: Operator, metadata: Metadata, pairs: Pairs) -> NDArray[np.bool_]:
    """For each pair, whether the model has seen it or, for a step in time, any step of its run.

    Steps at rest do not count, since unrelated runs may well begin or end in the same state. If
    every run has a step that was seen, as runs that branch from one do, only those are left out.
    """
    seen = was_seen(operator, metadata, pairs)
    stepping = metadata.spec.problem.stepping
    if pairs.steps is None or stepping is None or not seen.any():
        return seen
    present, moves = stepping.last_state(operator.output.channels), seen.copy()
    suspects = np.flatnonzero(seen)
    for span in spans(len(suspects), pairs.inputs.values.shape[1:]):
        some = pairs[suspects[span]].loaded()
        changes = np.abs(some.outputs.values - some.inputs.values[:, present])
        moves[suspects[span]] = (changes > 0).reshape(len(some), -1).any(axis=1)
    in_seen_run = np.isin(pairs.steps.runs, pairs.steps.runs[moves])
    return seen if in_seen_run.all() else in_seen_run


def unseen(operator: Operator, metadata: Metadata, pairs: Pairs) -> Pairs:
    """The test `pairs` less those that are left out."""
    seen = is_left_out(operator, metadata, pairs)
    if seen.all():
        raise BanachError(
            f"all {len(pairs)} test pairs are also in the training data",
            hint="a score needs pairs that the model has not seen, as `test: 0.2` holds out",
        )
    return pairs[~seen]


def all_test_pairs(operator: Operator, metadata: Metadata, resolution: Shape | None) -> Pairs:
    """The spec's test pairs, whether the model has seen them or not."""
    spec, shape = metadata.spec, None
    if resolution is not None:
        grid = Grid.of(operator.output.domain, resolution)
        check_placed(operator.output, "output", grid, operator.sampling.output)
        shape = grid.shape
    with reading_data(spec), naming_missing_files(spec):
        return read_test_pairs(spec, shape)


def unseen_test_pairs(operator: Operator, metadata: Metadata) -> Pairs:
    """The spec's test pairs less those that are left out."""
    pairs = all_test_pairs(operator, metadata, None)
    with reading_data(metadata.spec):
        return unseen(operator, metadata, pairs)


@contextmanager
def reading_data(spec: Spec) -> Iterator[None]:
    """Inside, the spec's hardware is used, and errors point to its `data`."""
    with spec.locating(), running_on(spec.hardware), under_key("data"):
        yield


def have_data_changed(metadata: Metadata) -> bool:
    """Whether the spec's training data are no longer those that the model was trained on.

    A changed set is split anew, which moves training pairs among the test pairs. That does no harm
    if each of them can still be recognised. Otherwise this raises a `BanachError`.
    """
    spec, sketch = metadata.spec, metadata.seen.own
    # A generator draws its test pairs apart from its training pairs, whatever else changes.
    if not metadata.has_own_data or spec.data.is_generated:
        return False
    if not spec.data.has_pairs():  # an unsolved input is recognised by its own values
        return False
    with reading_data(spec):
        try:
            training = read_training_pairs(spec)
        except BanachError:
            return False  # test pairs that can be read without them are not drawn from them
        if np.isin(sketch.fingerprints, training.fingerprints).all():
            return False
        test = read_test_pairs(spec, None)
        found = [sketch.originals([pairs])[1] for pairs in (training, test)]
        lost = ~np.isin(sketch.fingerprints, np.concatenate(found))
        if lost.any():
            raise BanachError(
                f"the data have changed since training: {lost.sum()} of the {len(lost)} pairs that "
                "it saw cannot be found, so they may be among the test pairs in another form",
                hint="restore the data, train again, or name test data that the model has not "
                "seen, with --set data.test... or model.evaluate(data)",
            )
    return True
