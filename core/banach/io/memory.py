"""The source of pairs that are given in Python, with no file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, final

from pydantic import PrivateAttr

from banach.components.sources import Problem, Source
from banach.errors import BanachError, under_key
from banach.settings import Fraction, Seed
from banach.spaces.types import Field, Layout

if TYPE_CHECKING:
    from banach.data.functions import Functions
    from banach.data.pairs import Pairs


@final
@dataclass(frozen=True, eq=False)
class _Held:
    """Compared by identity, since arrays have no single truth value."""

    inputs: Any
    outputs: Any


@final
class InMemory(Source):
    """Pairs given in Python, as in `banach.train(spec, data=(inputs, outputs))`.

    Each side is NumPy, xarray or pandas. A saved model does not hold the data.
    """

    kind = "arrays"

    test: Fraction = 0.2
    """The share of samples held out at random for testing."""
    join: Literal["names", "order"] = "names"
    """Whether inputs and outputs are paired by their cases' names, where both have them."""
    seed: Seed = 0
    """Decides which samples are held out. The training seed does not."""
    scattered: tuple[Literal["input", "output"], ...] = ()
    """The sides that are at scattered points. It is found from the data's coordinates."""

    _held: _Held | None = PrivateAttr(None)

    @classmethod
    def section_for(cls, data: Any, sections: Mapping[str, Any]) -> dict[str, Any]:
        """The `data` section of a spec with these other `sections`, if its pairs are `data`."""
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise BanachError(
                f"expected data=(inputs, outputs), found {type(data).__name__}",
                hint='give both sides, as in data=(dataset["a"], dataset["u"]); '
                "for trajectories, give the spec `data: trajectories`",
            )
        written = sections.get("data")
        settings = written if isinstance(written, dict) else {}
        section = {key: value for key, value in settings.items() if key in cls.model_fields}
        if isinstance(section.get("test"), dict):
            del section["test"]  # it names files
        scattered = [
            side
            for side, arrays in zip(("input", "output"), data, strict=True)
            if is_scattered(arrays, sections.get(side))
        ]
        return section | {"kind": cls.kind, "scattered": scattered}

    def holding(self, data: tuple[Any, Any]) -> Self:
        """A copy that supplies `data`: the inputs and the outputs."""
        source = self.model_copy()
        source._held = _Held(*data)
        return source

    def layouts(self) -> tuple[Layout, Layout]:
        return (
            "points" if "input" in self.scattered else "grid",
            "points" if "output" in self.scattered else "grid",
        )

    def all_pairs(self, problem: Problem) -> "Pairs":
        """Every pair, whether held out or not."""
        from banach.io.pairing import pair

        if self._held is None:
            raise BanachError(
                "the model was trained on data given in Python, which it does not hold",
                hint="give them again as data=(inputs, outputs), or name files with --set",
            )
        with under_key("input"):
            inputs = self._aligned(self._held.inputs, problem.input)
        with under_key("output"):
            outputs = self._aligned(self._held.outputs, problem.output)
        return pair(inputs, outputs, by_name=self.join == "names")

    def training_pairs(self, problem: Problem) -> "Pairs":
        return self.all_pairs(problem).split(self.test, seed=self.seed)[0]

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        from banach.io.pairing import subsampled

        pairs = self.all_pairs(problem).split(self.test, seed=self.seed)[1]
        if len(pairs) == 0:
            raise BanachError(
                "no samples were held out", hint="give a share above 0", key=("test",)
            )
        return subsampled(pairs, resolution) if resolution else pairs

    def _aligned(self, data: Any, space: Field) -> "Functions":
        from banach.io.alignment import align
        from banach.io.opening import arrays_in, names_for

        arrays = arrays_in(data, names_for(space))
        return align(arrays, space, stream=False, by_name=self.join == "names").functions


def is_scattered(data: Any, space: Any) -> bool:
    """Whether the data carry the domain's coordinates along an axis of points."""
    names = space.get("domain") if isinstance(space, dict) else None
    if isinstance(data, Mapping | list | tuple) and not hasattr(data, "coords"):
        members = data.values() if isinstance(data, Mapping) else data
        return any(is_scattered(member, space) for member in members if hasattr(member, "coords"))
    coordinates = getattr(data, "coords", {})
    return bool(names) and all(
        name in coordinates and name not in data.dims for name in names or ()
    )
