from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from pydantic import Discriminator, Tag

from banach import Fraction, Problem, Seed, Settings, Source, SpecPath, check_order, under_key

if TYPE_CHECKING:
    from banach import Pairs


@final
class StoredArray(Settings):
    """One array in a file."""

    file: SpecPath
    """An npy or npz file, relative to the spec."""
    key: str | None = None
    """The array's name, if the file holds several."""
    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (sample, domain axes, channel): `[x, sample]`.
    Test files follow the training files by default."""


@final
class TestFiles(Settings):
    """Test pairs in files of their own, at any resolution."""

    input: StoredArray
    """The test inputs."""
    output: StoredArray
    """The test outputs."""


@final
class Files(Source):
    """Pairs of arrays in your own files."""

    kind = "files"

    input: StoredArray
    """The inputs."""
    output: StoredArray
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

    def check(self, problem: Problem) -> None:
        for side in ("input", "output"):
            if axes := getattr(self, side).axes:
                with under_key(side):
                    check_order(axes, getattr(problem, side))

    def input_order(self) -> tuple[str, ...] | None:
        return self.input.axes

    def training_pairs(self, problem: Problem) -> Pairs:
        from banach_plugins.sources.files.reading import read_training

        return read_training(self, problem)

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach_plugins.sources.files.reading import read_test, subsampled

        pairs = read_test(self, problem)
        return subsampled(pairs, resolution) if resolution else pairs
