"""Compares an export's answers with the model's, so that no unit or offset hides a difference."""

from dataclasses import dataclass
from typing import final

import numpy as np

from banach.geometry.grids import Floats
from banach.spaces.types import Field

#: The difference that an export may have, as a share of a field's variation.
TOLERANCE = 1e-5


@final
@dataclass(frozen=True)
class Difference:
    """How far one field of an answer is from what was expected.

    Attributes:
        field: The field's name.
        share: ‖found − expected‖ / ‖expected − its mean‖. A constant field is divided by its norm.
        allowed: The largest share that passes: `TOLERANCE`, and the rounding of the last digit.
    """

    field: str
    share: float
    allowed: float

    @property
    def passes(self) -> bool:
        return self.share <= self.allowed


def differences(found: Floats, expected: Floats, space: Field) -> list[Difference]:
    """Compare two batches of outputs, of shape (sample, *axes, channel), field by field."""
    epsilon = float(np.finfo(expected.dtype).eps)
    found, expected = (np.asarray(a, float).reshape(-1, space.channels) for a in (found, expected))
    results = []
    for field in space.quantities:
        channels = list(field.channels)
        # In units of its largest value, no square overflows or vanishes.
        unit = abs(expected[:, channels]).max() or 1
        wanted = expected[:, channels] / unit
        with np.errstate(all="ignore"):
            distance = np.linalg.norm(found[:, channels] / unit - wanted)
        size = float(np.linalg.norm(wanted))
        variation = float(np.linalg.norm(wanted - wanted.mean(axis=0)))
        if variation <= epsilon * size:
            variation = size or 1
        share = float(distance / variation) if np.isfinite(distance) else np.inf
        allowed = TOLERANCE + 2 * epsilon * size / variation
        results.append(Difference(field.name, share, allowed))
    return results
