from typing import final

from jaxtyping import Array, Float

from banach import ApproximatorModule
from banach_plugins.stages.layers import Perceptron


@final
class Dense(ApproximatorModule):
    network: Perceptron

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return self.network(encoded)
