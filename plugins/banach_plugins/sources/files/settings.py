from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, final

from pydantic import Discriminator, Tag

from banach import BanachError, Settings, Source
from banach.components import Problem, StoredArray, StoredArrays, StoredPoints, parts_of
from banach.errors import under_key
from banach.io import is_on_mesh
from banach.settings import Fraction, Resolutions, Seed
from banach.spaces import Layout, check_order, check_resolution

if TYPE_CHECKING:
    from banach import Field
    from banach.data import Functions, Pairs


def layout_of(arrays: StoredArrays) -> Layout:
    is_scattered = any(array.points or is_on_mesh(array) for array in parts_of(arrays))
    return "points" if is_scattered else "grid"


def check_arrays(arrays: StoredArrays, space: Field) -> None:
    if not space.domain.axes and any(array.points for array in parts_of(arrays)):
        raise BanachError("scalars have no points", hint="leave out `points`, or give a domain")
    for array in parts_of(arrays):
        if array.axes is not None:
            check_order(array.axes, space)


@final
class TestFiles(Settings):
    """Test pairs in files of their own, at any resolution, by default in the training layout."""

    shape: StoredPoints | None = None
    """The test shapes. By default they are looked for in the test outputs' files."""
    input: StoredArrays = ()
    """The test inputs."""
    output: StoredArrays = ()
    """The test outputs. Without them, the test gives the residual of the spec's `physics`."""


@final
class Files(Source):
    """Pairs of arrays in your own files."""

    kind = "files"

    shape: StoredPoints | None = None
    """The mesh or the points of each case, on which both the inputs and the outputs sit."""
    input: StoredArrays = ()
    """The inputs: one array, or a list whose channels are joined. With a `shape` there may be
    none, and a table's columns are parameters of each case."""
    output: StoredArrays = ()
    """The outputs, one for each input. Without them, it learns from the spec's `physics`."""
    unsolved: StoredArrays = ()
    """Further inputs, stored like the others, whose outputs are known only through `physics`."""
    resolution: Resolutions | None = None
    """With no outputs: the points on each axis of the output's grid. By default the input's, and
    on an axis that the input lacks, 128, 100 or 32 for an output with one, two or three axes."""
    test: Annotated[
        Annotated[Fraction, Tag("<fraction>")] | Annotated[TestFiles, Tag("<files>")],
        Discriminator(
            lambda value: "<files>" if isinstance(value, dict | TestFiles) else "<fraction>"
        ),
    ] = 0.2
    """The share of samples held out at random for testing, or `input` and `output` files."""
    join: Literal["names", "order"] = "names"
    """How inputs and outputs are paired. With `names`, by their cases' names or ids wherever both
    have them. With `order`, the first with the first, whatever they are called."""
    seed: Seed = 0
    """Decides which samples are held out. The training seed does not."""
    stream: bool | None = None
    """Whether to read batches from disk as they are needed. By default, a side over 512 MiB is."""

    def check(self, problem: Problem) -> None:
        if bool(self.input) != bool(problem.input.given_channels):
            raise BanachError(
                "required, but missing"
                if not self.input
                else "the input space has no channel for it",
                hint="if the shape is the only input, give `shape`, and the space `channels: 0`",
                key=("input",),
            )
        self._check_unsolved(problem)
        for side in ("input", "output"):
            with under_key(side):
                check_arrays(getattr(self, side), getattr(problem, side))

    def _check_unsolved(self, problem: Problem) -> None:
        if not (problem.physics and problem.physics.equations):
            hint = "to learn from inputs alone, write the equation under `physics`"
            if not self.output:
                raise BanachError("required, but missing", hint=hint, key=("output",))
            if not self.has_test_pairs():
                raise BanachError("required, but missing", hint=hint, key=("test", "output"))
            if self.unsolved:
                raise BanachError("the spec has no equations", hint=hint, key=("unsolved",))
        if self.unsolved and (not self.output or "points" in self.layouts()):
            hint = "leave out `output` and `unsolved`, and name all the inputs under `input`"
            raise BanachError(
                "expected solved pairs on grids beside it", hint=hint, key=("unsolved",)
            )
        if self.resolution is not None and (self.output or "points" in self.layouts()):
            message = "the files already give the output's points"
            raise BanachError(message, hint="leave it out", key=("resolution",))
        check_resolution(self.resolution, problem.output)
        if not self.output and problem.output.form == "points" and problem.input.form != "points":
            hint = (
                "give the input the output's `domain`; a table's columns are then constants on it"
            )
            raise BanachError("expected an input on the shape", hint=hint, key=("input",))

    def has_pairs(self) -> bool:
        return bool(self.output)

    def has_test_pairs(self) -> bool:
        return bool(self.test.output if isinstance(self.test, TestFiles) else self.output)

    def layouts(self) -> tuple[Layout, Layout]:
        if self.shape:
            return "points", "points"
        return layout_of(self.input), layout_of(self.output or self.input)

    def stored_shape(self) -> StoredPoints | None:
        return self.shape or super().stored_shape()

    def stored_input(self) -> tuple[StoredArray, ...]:
        return parts_of(self.input)

    def stored_output(self) -> tuple[StoredArray, ...]:
        return parts_of(self.output) if self.output else ()

    def training_pairs(self, problem: Problem) -> Pairs:
        from banach_plugins.sources.files.modules import without_pairs

        pairs = self._read(self, problem)
        if not isinstance(self.test, TestFiles):
            pairs = pairs.split(self.test, seed=self.seed)[0]
        return pairs if self.output else without_pairs(pairs.inputs, problem, self.resolution)

    def check_test_data(self, problem: Problem, training: Pairs) -> None:
        if isinstance(self.test, TestFiles):
            self._read_test(self.test, problem, training)

    def unsolved_inputs(self, problem: Problem) -> Functions | None:
        from banach.io import with_labels_of
        from banach_plugins.sources.files.modules import apart_from

        if self.output and not self.unsolved:
            return None
        pairs = self._read(self, problem)
        if isinstance(self.test, TestFiles):
            held = self._read_test(self.test, problem, pairs)
        else:
            held = pairs.split(self.test, seed=self.seed)[1]
        if not self.unsolved:
            return apart_from(pairs.inputs, held.inputs)
        with under_key("unsolved"):
            further = self._read(
                TestFiles.model_construct(input=self.unsolved), with_labels_of(problem, pairs)
            )
            return apart_from(further.inputs.on(pairs.inputs.mesh), held.inputs, pairs.inputs)

    def test_inputs(self, problem: Problem) -> Functions | None:
        return None if self.has_test_pairs() else self._held_out(problem).inputs

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach.io import subsampled

        if not self.has_test_pairs():
            hint = "name solved cases with data.test.input and data.test.output"
            raise BanachError("no test output is known", hint=hint, key=("test",))
        pairs = self._held_out(problem)
        return subsampled(pairs, resolution) if resolution else pairs

    def _held_out(self, problem: Problem) -> Pairs:
        if isinstance(self.test, TestFiles):
            pairs = self._read_test(self.test, problem)
        else:
            pairs = self._read(self, problem).split(self.test, seed=self.seed)[1]
        if len(pairs) == 0:
            hint = "name test files with data.test.input and data.test.output"
            raise BanachError("no samples were held out", hint=hint, key=("test",))
        return pairs

    def _read_test(
        self, files: TestFiles, problem: Problem, training: Pairs | None = None
    ) -> Pairs:
        from banach.io import with_labels_of

        with under_key("test"):
            if training is not None:
                labelled = with_labels_of(problem, training)
                problem = labelled if self.output else replace(problem, input=labelled.input)
            return self._read(files, problem)

    def _read(self, files: Files | TestFiles, problem: Problem) -> Pairs:
        from banach_plugins.sources.files.modules import Arrays, read_pairs

        arrays, trained = (
            Arrays(parts_of(each.input), parts_of(each.output), each.shape)
            for each in (files, self)
        )
        return read_pairs(
            arrays, trained, problem, stream=self.stream, by_name=self.join == "names"
        )
