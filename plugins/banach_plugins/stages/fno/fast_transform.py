"""The transform of a band's last axis by FFT, which beats a matrix if there are many modes."""

import math
from dataclasses import dataclass
from typing import final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float
from scipy.fft import next_fast_len

#: From these many modes on, an FFT beats the matrix: a plain one whose length has only small
#: factors, and any other. On a CPU, the plain one and the matrix are level at about 32 modes.
_MODES_FOR_FFT = 40
_MODES_FOR_CHIRP = 256


@final
@dataclass(frozen=True)
class FastTransform:
    """Sums of exp(∓2πi k (n + offset) / period) over the points n, or over the frequencies k.

    Attributes:
        points: The number of points, n = 0, 1, ...
        modes: The highest frequency. It must be below half of the period.
        period: In grid cells. It need not be a whole number.
        offset: The first point's position, in cells.
    """

    points: int
    modes: int
    period: float
    offset: float

    @property
    def is_faster(self) -> bool:
        """Whether it takes less time than a product with the transform's matrix."""
        is_plain = self._is_whole and next_fast_len(round(self.period)) == round(self.period)
        least = _MODES_FOR_FFT if is_plain else _MODES_FOR_CHIRP
        return least <= self.modes < self.period / 2

    def analyse(self, values: Float[Array, "lines points"]) -> Float[Array, "lines 2 frequencies"]:
        """The real and the imaginary part of Σ_n u_n exp(−2πi k (n + offset) / period)."""
        if self._is_whole:
            length = round(self.period)
            if self.points > length:  # the last point repeats the first
                values = values[:, :length].at[:, 0].add(values[:, length])
            spectrum = jnp.fft.rfft(values, length)[:, : self.modes + 1]
        else:
            spectrum = _chirp_z(_as_complex(values), self.modes + 1, -1 / self.period)
        spectrum = self._shifted(spectrum, -1)
        return jnp.stack([spectrum.real, spectrum.imag], 1)

    def synthesise(
        self, parts: Float[Array, "lines 2 frequencies"]
    ) -> Float[Array, "lines points"]:
        """The values of the real function Σ_k c_k exp(2πi k (n + offset) / period), over ±k."""
        spectrum = self._shifted(jax.lax.complex(parts[:, 0], parts[:, 1]), 1)
        if not self._is_whole:
            return 2 * _chirp_z(spectrum, self.points, 1 / self.period).real - parts[:, 0, :1]
        values = jnp.fft.irfft(spectrum, round(self.period), norm="forward")
        if self.points > values.shape[1]:
            return jnp.concatenate([values, values[:, :1]], 1)
        return values[:, : self.points]

    @property
    def _is_whole(self) -> bool:
        return math.isclose(self.period, round(self.period), rel_tol=1e-12)

    def _shifted(self, spectrum: Array, sign: int) -> Array:
        if not self.offset:
            return spectrum
        turns = np.arange(self.modes + 1) * self.offset / self.period
        return spectrum * jnp.asarray(np.exp(sign * 2j * np.pi * turns), spectrum.dtype)[None]


def _as_complex(values: Array) -> Array:
    return jax.lax.complex(values, jnp.zeros_like(values))


def _chirp_z(
    values: Complex[Array, "lines terms"], count: int, turn: float
) -> Complex[Array, "lines count"]:
    """Σ_n u_n exp(2πi turn n k) for k < `count`, as a convolution (Bluestein, 1970)."""
    terms = values.shape[1]
    length = next_fast_len(terms + count - 1)

    def chirp(indices: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(1j * np.pi * turn * indices.astype(float) ** 2))

    lags = np.arange(length)
    kernel = np.fft.fft(chirp(np.where(lags < count, lags, lags - length)).conj())
    before, kernel_row, after = (
        jnp.asarray(each, values.dtype)[None]
        for each in (chirp(np.arange(terms)), kernel, chirp(np.arange(count)))
    )
    return jnp.fft.ifft(jnp.fft.fft(values * before, length) * kernel_row)[:, :count] * after
