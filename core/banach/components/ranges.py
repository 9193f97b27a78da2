"""The values that `banach tune` may try for a setting."""

from dataclasses import dataclass
from typing import Any, TypeAlias, final


@final
@dataclass(frozen=True)
class Between:
    """The numbers from `low` to `high`. If both are positive, they are drawn on a log scale.

    Attributes:
        low: The least. If it and `high` are whole numbers, so is every value.
        high: The greatest.
        multiple: Whole values are rounded to a multiple of this, as a width must be for its heads.
    """

    low: float
    high: float
    multiple: int = 1

    @property
    def is_whole(self) -> bool:
        """Whether it holds only whole numbers."""
        return type(self.low) is int and type(self.high) is int

    def __contains__(self, value: Any) -> bool:
        return type(value) in (int, float) and self.low <= value <= self.high

    def nearest(self, value: Any) -> float:
        """The value in the range that is nearest to `value`, with two significant digits."""
        if type(value) not in (int, float):
            return self.low
        if self.is_whole:
            rounded: float = self.multiple * round(value / self.multiple)
        else:
            rounded = float(f"{value:.2g}")
        return min(max(rounded, self.low), self.high)


@final
@dataclass(frozen=True)
class OneOf:
    """A list of values that have no order.

    Attributes:
        values: As a spec would write them.
    """

    values: tuple[Any, ...]

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def nearest(self, value: Any) -> Any:
        """`value` if it is one of them, and otherwise the first."""
        return value if value in self else self.values[0]


Range: TypeAlias = Between | OneOf
#: The range of each setting that is worth a search, by the setting's name.
SearchSpace: TypeAlias = dict[str, Range]
