from typing import Self, final

import equinox as eqx
from jaxtyping import Array, Float

from banach import EncoderModule, Grid, Normaliser, Sampled, resample
from banach.data import Functions


@final
class Readings(EncoderModule):
    normaliser: Normaliser
    grid: Grid = eqx.field(static=True)

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        normalised = function.with_values(self.normaliser.normalise(function.values))
        return resample(normalised, self.grid).values.ravel()
