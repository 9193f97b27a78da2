from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, final

from pydantic import Discriminator, Tag

from banach import BanachError, Settings, Source
from banach.components import Problem, StoredArray, StoredArrays, StoredPoints, parts_of
from banach.errors import under_key
from banach.io import is_on_mesh
from banach.settings import Fraction, Seed
from banach.spaces import Layout, check_order

if TYPE_CHECKING:
    from banach import Field
    from banach.data import Pairs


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
    output: StoredArrays
    """The test outputs."""


@final
class Files(Source):
    """Pairs of arrays in your own files."""

    kind = "files"

    shape: StoredPoints | None = None
    """The mesh or the points of each case, on which both the inputs and the outputs sit."""
    input: StoredArrays = ()
    """The inputs: one array, or a list whose channels are joined. With a `shape` there may be
    none, and a table's columns are parameters of each case."""
    output: StoredArrays
    """The outputs, one for each input."""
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
        if not self.output:
            raise BanachError("expected at least one array", key=("output",))
        for side in ("input", "output"):
            with under_key(side):
                check_arrays(getattr(self, side), getattr(problem, side))

    def layouts(self) -> tuple[Layout, Layout]:
        if self.shape:
            return "points", "points"
        return layout_of(self.input), layout_of(self.output)

    def stored_shape(self) -> StoredPoints | None:
        return self.shape or super().stored_shape()

    def stored_input(self) -> tuple[StoredArray, ...]:
        return parts_of(self.input)

    def training_pairs(self, problem: Problem) -> Pairs:
        pairs = self._read(self, problem)
        if isinstance(self.test, TestFiles):
            self._read_test(self.test, problem, pairs)  # so that a fault shows before training
            return pairs
        return pairs.split(self.test, seed=self.seed)[0]

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach.io import subsampled

        if isinstance(self.test, TestFiles):
            pairs = self._read_test(self.test, problem)
        else:
            pairs = self._read(self, problem).split(self.test, seed=self.seed)[1]
        if len(pairs) == 0:
            hint = "name test files with data.test.input and data.test.output"
            raise BanachError("no samples were held out", hint=hint, key=("test",))
        return subsampled(pairs, resolution) if resolution else pairs

    def _read_test(
        self, files: TestFiles, problem: Problem, training: Pairs | None = None
    ) -> Pairs:
        from banach.io import with_labels_of

        with under_key("test"):
            return self._read(files, with_labels_of(problem, training) if training else problem)

    def _read(self, files: Files | TestFiles, problem: Problem) -> Pairs:
        from banach_plugins.sources.files.modules import Arrays, read_pairs

        arrays, trained = (
            Arrays(parts_of(each.input), parts_of(each.output), each.shape)
            for each in (files, self)
        )
        return read_pairs(
            arrays, trained, problem, stream=self.stream, by_name=self.join == "names"
        )
