"""A trained model: an operator, with its spec, its labels and what it knows of its limits."""

from collections.abc import Sequence
from typing import Any, final

import equinox as eqx
from jaxtyping import Array, ArrayLike

from banach.geometry.grids import Floats, Shape
from banach.model import prediction
from banach.model.calling import call
from banach.model.metadata import Metadata
from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule
from banach.operator.operator import Operator
from banach.spec.model import Spec


@final
class Model(eqx.Module):
    """A trained map between function spaces, in physical units, at any resolution.

    Calling it takes one sample, and works under `jit`, `vmap` and `grad`. `predict` takes a set,
    checks it, and matches its labels with those of the training data.
    """

    operator: Operator
    metadata: Metadata = eqx.field(static=True)

    def __hash__(self) -> int:
        # `jax.jit` hashes the function that it is given, and arrays have no hash.
        return id(self)

    @property
    def spec(self) -> Spec:
        """The spec that it was trained from, with every default written out."""
        return self.metadata.spec

    @property
    def encoder(self) -> EncoderModule:
        return self.operator.encoder

    @property
    def approximator(self) -> ApproximatorModule:
        return self.operator.approximator

    @property
    def decoder(self) -> DecoderModule:
        return self.operator.decoder

    def __call__(
        self,
        values: ArrayLike,
        *,
        resolution: Shape | None = None,
        points: ArrayLike | None = None,
        input_points: ArrayLike | None = None,
    ) -> Array:
        """Apply the model to one sample.

        Args:
            values: The input, of shape (*domain axes, channel). One channel needs no axis.
            resolution: The points on each axis of the output's grid.
            points: Or where to answer, of shape (point, dimension).
            input_points: Where a scattered input sits. By default, at training's points.

        Returns:
            The output, of shape (*domain axes, channel) or (point, channel).
        """
        return call(self.operator, values, resolution, points, input_points)

    def predict(
        self,
        inputs: Any,
        *,
        resolution: Shape | None = None,
        points: Any = None,
        input_points: Any = None,
        axes: Sequence[str] | None = None,
        steps: int | None = None,
        interval: float | None = None,
    ) -> Any:
        """Check a set of inputs, and predict their outputs.

        Args:
            inputs: A NumPy array of shape (sample, *domain axes, channel), where one sample and
                one channel need no axis. Or an xarray DataArray or Dataset, a pandas DataFrame or
                Series, or a list of arrays whose channels are joined. Labels are matched by name.
            resolution: The points on each axis of the output's grid.
            points: Or where to answer, of shape (point, dimension).
            input_points: Where scattered inputs sit. By default, at training's points.
            axes: Another order of an unlabelled input's axes, such as `["x", "sample"]`.
            steps: Feed each output back as the next input, this many times.
            interval: For labelled inputs, also give the bounds at this level, such as 0.9.

        Returns:
            NumPy for NumPy, of shape (sample, step, *domain axes, channel), xarray for xarray,
            and pandas for pandas.
        """
        request = prediction.Request(resolution, points, steps, interval)
        return prediction.predict(self.operator, self.metadata, inputs, axes, input_points, request)

    def rollout(self, start: Any, steps: int, **options: Any) -> Any:
        """Step states forward in time. It is `predict(start, steps=steps, **options)`."""
        return self.predict(start, steps=steps, **options)

    def is_unusual(
        self, inputs: Any, *, input_points: Any = None, axes: Sequence[str] | None = None
    ) -> Any:
        """For each input, as `predict` takes them, whether it is unlike the training inputs."""
        return prediction.is_unusual(self.operator, self.metadata, inputs, axes, input_points)

    def interval(self, level: float = 0.9) -> Floats:
        """Half-widths, by channel, of a band that holds the whole true output with that chance."""
        return self.metadata.trust.half_widths(level)
