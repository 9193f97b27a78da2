from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from pydantic import Discriminator, Tag

from banach import BanachError, Settings, Source
from banach.components import Problem, StoredArray, StoredArrays, parts_of
from banach.errors import under_key
from banach.settings import Fraction, Seed
from banach.spaces import Layout, check_order

if TYPE_CHECKING:
    from banach import Field
    from banach.data import Pairs


def layout_of(arrays: StoredArrays) -> Layout:
    return "points" if any(array.points for array in parts_of(arrays)) else "grid"


def check_arrays(arrays: StoredArrays, space: Field) -> None:
    if space.layout == "points" and not space.domain.axes:
        raise BanachError("scalars have no points", hint="leave out `points`, or give a domain")
    for array in parts_of(arrays):
        if array.axes is not None:
            check_order(array.axes, space)


@final
class TestFiles(Settings):
    """Test pairs in files of their own, at any resolution, by default in the training layout."""

    input: StoredArrays
    """The test inputs."""
    output: StoredArrays
    """The test outputs."""


@final
class Files(Source):
    """Pairs of arrays in your own files."""

    kind = "files"

    input: StoredArrays
    """The inputs: one array, or a list whose channels are joined."""
    output: StoredArrays
    """The outputs, one for each input."""
    test: Annotated[
        Annotated[Fraction, Tag("<fraction>")] | Annotated[TestFiles, Tag("<files>")],
        Discriminator(
            lambda value: "<files>" if isinstance(value, dict | TestFiles) else "<fraction>"
        ),
    ] = 0.2
    """The share of samples held out at random for testing, or `input` and `output` files."""
    seed: Seed = 0
    """Decides which samples are held out. The training seed does not."""
    stream: bool | None = None
    """Whether to read batches from disk as they are needed. By default, a side over 512 MiB is."""

    def check(self, problem: Problem) -> None:
        for side in ("input", "output"):
            with under_key(side):
                check_arrays(getattr(self, side), getattr(problem, side))

    def layouts(self) -> tuple[Layout, Layout]:
        return layout_of(self.input), layout_of(self.output)

    def stored_input(self) -> tuple[StoredArray, ...]:
        return parts_of(self.input)

    def training_pairs(self, problem: Problem) -> Pairs:
        from banach_plugins.sources.files.reading import read_training

        return read_training(self, problem)

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach_plugins.sources.files.reading import read_test, subsampled

        pairs = read_test(self, problem)
        return subsampled(pairs, resolution) if resolution else pairs
