"""A fully connected network as an approximator."""

from typing import final

from jaxtyping import Array, Float

from banach import ApproximatorModule
from banach_plugins.stages.layers import Perceptron


@final
class DenseNetwork(ApproximatorModule):
    """Maps a vector of shape (inputs,) to one of shape (outputs,), by a `Perceptron`."""

    network: Perceptron

    def __call__(self, encoded: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return self.network(encoded)
