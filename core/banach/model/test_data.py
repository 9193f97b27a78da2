"""Finds the data that a model may be scored on: those that it has not seen."""

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.trajectories import Trajectories
from banach.errors import BanachError, under_key
from banach.geometry.grids import Grid, Shape
from banach.geometry.sampled import Mesh
from banach.io.generated import GeneratedSource
from banach.model.data_paths import naming_missing_files
from banach.model.metadata import Metadata
from banach.model.reading import read_test_pairs, read_training_pairs
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.runtime.devices import running_on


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


def unseen(operator: Operator, metadata: Metadata, pairs: Pairs) -> tuple[Pairs, int]:
    """The test `pairs` less those that training saw, and how many those were."""
    seen = was_seen(operator, metadata, pairs)
    if seen.all():
        raise BanachError(
            f"all {len(pairs)} test pairs are also in the training data",
            hint="a score needs pairs that the model has not seen, as `test: 0.2` holds out",
        )
    return pairs[~seen], int(seen.sum())


def unseen_test_pairs(
    operator: Operator, metadata: Metadata, resolution: Shape | None = None
) -> tuple[Pairs, int]:
    """The spec's test pairs less those that training saw, and how many those were."""
    spec, shape = metadata.spec, None
    if resolution is not None:
        grid = Grid.of(operator.output.domain, resolution)
        check_placed(operator.output, "output", grid, operator.sampling.output)
        shape = grid.shape
    with spec.locating(), running_on(spec.hardware), under_key("data"):
        with naming_missing_files(spec):
            pairs = read_test_pairs(spec, shape)
        return unseen(operator, metadata, pairs)


def unseen_trajectories(operator: Operator, metadata: Metadata) -> tuple[Trajectories | None, int]:
    """The test trajectories with no step that training saw, and how many others there were."""
    spec = metadata.spec
    if spec.problem.stepping is None:
        return None, 0
    with spec.locating(), running_on(spec.hardware), under_key("data"):
        pairs = read_test_pairs(spec, None)
        assert pairs.steps is not None
        seen = np.unique(pairs.steps.runs[was_seen(operator, metadata, pairs)])
    return pairs[~np.isin(pairs.steps.runs, seen)].trajectories, len(seen)


def have_data_changed(metadata: Metadata) -> bool:
    """Whether the spec's training data are no longer those that the model was trained on.

    A changed set is split anew, which moves training pairs among the test pairs. That does no harm
    if each of them can still be recognised. Otherwise this raises a `BanachError`.
    """
    spec, sketch = metadata.spec, metadata.seen.own
    # A generator draws its test pairs apart from its training pairs, whatever else changes.
    if not metadata.has_own_data or isinstance(spec.data, GeneratedSource):
        return False
    with spec.locating(), running_on(spec.hardware), under_key("data"):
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
