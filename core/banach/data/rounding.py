"""How far numbers may have moved when they were saved, judged by the digits that they have."""

from dataclasses import dataclass
from typing import Self, final

import numpy as np

from banach.geometry.grids import Floats

#: Further digits may be lost in any computation, so they do not tell numbers apart.
_MOST_DIGITS = 13
_SINGLE_BITS = 24
#: The significant bits of float32, float16 and bfloat16.
_SHORT_FORMATS = (_SINGLE_BITS, 11, 8)
_SINGLE_NOISE = 2.0**-23
_DOUBLE_NOISE = 1e-14
#: Half a step, and a little more for a number that was rounded twice.
_SHARE_OF_STEP = 0.6
#: Whole numbers, such as a mask's, look coarsely rounded but are exact. This share of a channel's
#: largest value is the most that rounding is taken to change.
_MOST_ROUNDING = 0.05


@final
@dataclass(frozen=True)
class Rounding:
    """The coarsest ways of saving that could have given some numbers.

    Every attribute has the shape (channel, 1).

    Attributes:
        digits: The most significant digits of any number, as `%.4g` leaves 4.
        step: The finest decimal place in use, as `%.3f` leaves 0.001.
        bits: The most significant bits of any number, as float16 leaves 11.
        largest: The largest magnitude.
    """

    digits: Floats
    step: Floats
    bits: Floats
    largest: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Judge numbers of shape (sample, channel, point). NaN is ignored."""
        sizes = _magnitudes(values)
        mantissas = np.frexp(sizes)[0]
        bits = np.full((sizes.shape[1], 1), np.inf)
        for count in _SHORT_FORMATS:
            bits[(mantissas * 2**count % 1 == 0).all(axis=(0, 2))] = count

        leading_place = _leading_place(sizes)
        digits = np.full(sizes.shape, float(_MOST_DIGITS))
        for count in range(_MOST_DIGITS - 1, 0, -1):
            steps = sizes / leading_place * 10 ** (count - 1)
            digits[abs(steps - steps.round()) <= _noise(bits) * steps] = count
        last_place = np.where(sizes > 0, leading_place * 10 ** (1 - digits), np.inf)
        return cls(
            digits=digits.max(axis=(0, 2))[:, None],
            step=last_place.min(axis=(0, 2))[:, None],
            bits=bits,
            largest=sizes.max(axis=(0, 2))[:, None],
        )

    def error_at(self, values: Floats) -> Floats:
        """The most that such saving moves each of `values`, of shape (sample, channel, point)."""
        sizes = _magnitudes(values)
        decimal = _leading_place(sizes) * 10 ** (1 - self.digits)
        binary = 2 ** (np.frexp(sizes)[1] - self.bits)
        step = np.maximum(np.where(sizes > 0, np.maximum(decimal, binary), 0), self.step)
        rounding = np.minimum(_SHARE_OF_STEP * step, _MOST_ROUNDING * self.largest)
        return np.asarray(rounding + _noise(self.bits) * sizes.max(axis=-1, keepdims=True))


def _noise(bits: Floats) -> Floats:
    """The relative error of arithmetic in the precision that holds numbers of so many bits."""
    return np.where(bits <= _SINGLE_BITS, _SINGLE_NOISE, _DOUBLE_NOISE)


def _magnitudes(values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.abs(values, dtype=float)))


def _leading_place(sizes: Floats) -> Floats:
    """The power of ten of each number's first digit."""
    # In single precision 0.01 is a little less than 0.01, and its first digit is still the 1.
    positive = np.where(sizes > 0, sizes * (1 + _SINGLE_NOISE), 1)
    return np.asarray(10 ** np.floor(np.log10(positive)))
