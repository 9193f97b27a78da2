"""The names of the channels that are computed from a shape."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

#: The widths of the feature `neighbours`, as shares of the domain's longest side.
NEIGHBOUR_WIDTHS = {"near": 0.025, "far": 0.06}


class FeaturePart(NamedTuple):
    """A scalar, a vector or a tensor that is computed from a shape, with its channels' names."""

    name: str
    rank: int
    channels: tuple[str, ...]


def feature_parts(features: Sequence[str], axes: Sequence[str]) -> list[FeaturePart]:
    """What the `features` are made of, in the order of their channels."""
    ranks: dict[str, int] = {}
    for feature in features:
        if feature == "neighbours":
            for scale in NEIGHBOUR_WIDTHS:
                ranks |= {f"{scale}_density": 0, f"{scale}_offset": 1, f"{scale}_spread": 2}
        else:
            ranks[feature] = 1 if feature == "normal" else 0
    parts = []
    for name, rank in ranks.items():
        components = combinations_with_replacement(axes, rank)
        channels = tuple("_".join([name, *component]) for component in components)
        parts.append(FeaturePart(name, rank, channels))
    return parts
