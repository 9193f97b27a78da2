"""Reads a function at fixed points."""

from typing import Self, final

import equinox as eqx
from jaxtyping import Array, Float

from banach import BanachError, EncoderModule, Grid, Normaliser, Sampled, resample
from banach.data import Functions

#: Past both of these, the sensors would fill the memory with values that are only interpolated.
_MANY_SENSORS = 2**16
_MOST_SENSORS_PER_POINT = 64


@final
class SensorReadings(EncoderModule):
    """A function's normalised values on `grid`, of shape (channel, *grid.shape), flattened."""

    normaliser: Normaliser
    grid: Grid = eqx.field(static=True)

    def fit(self, inputs: Functions) -> Self:
        if self.grid.size > max(_MANY_SENSORS, _MOST_SENSORS_PER_POINT * inputs.mesh.size):
            raise BanachError(
                f"{self.grid.size:,} sensors are past the limit of {_MOST_SENSORS_PER_POINT} for "
                f"each of the inputs' {inputs.mesh.size:,} points",
                hint="the data's own resolution loses nothing; `points` counts each axis",
                key=("points",),
            )
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        normalised = function.with_values(self.normaliser.normalise(function.values))
        return resample(normalised, self.grid).values.ravel()
