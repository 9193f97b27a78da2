"""An operator: three stages, and the meshes that it accepts and answers on."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike
from numpy.typing import NDArray

from banach.components.sources import Problem
from banach.data.functions import Clouds, Functions
from banach.errors import BanachError
from banach.geometry.meshes import Cloud, Floats, Grid, Mesh, Points, Sampled, Sampling
from banach.io.arrays import Part, read_points
from banach.io.entries import Entry
from banach.model.inputs import read_inputs
from banach.model.trust import Trust
from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule
from banach.operator.applying import Where, apply_to_all, predictions
from banach.runtime.hardware import Hardware
from banach.runtime.refusals import raising_refusals
from banach.spaces.domains import Domain
from banach.spaces.layouts import spatial_axes, standard_order

Shape = int | tuple[int, ...]

_log = logging.getLogger(__name__)


@final
class Operator(eqx.Module):
    """A map between function spaces, in physical units, at any resolution.

    Calling it takes one sample and works under `jit`, `vmap` and `grad`. `predict` takes a set.
    """

    encoder: EncoderModule
    approximator: ApproximatorModule
    decoder: DecoderModule
    problem: Problem = eqx.field(static=True)
    sampling: Sampling = eqx.field(static=True)
    hardware: Hardware = eqx.field(static=True)
    trust: Trust = eqx.field(static=True, default_factory=Trust)

    def __hash__(self) -> int:
        # `jax.jit` hashes the function that it is given, and arrays have no hash.
        return id(self)

    def __call__(
        self,
        values: ArrayLike,
        *,
        resolution: Shape | None = None,
        points: ArrayLike | None = None,
        input_points: ArrayLike | None = None,
    ) -> Array:
        """The output for one input of shape (*axes, channel), where one channel needs no axis.

        It is given on a grid of `resolution`, at `points` of shape (count, dimension), or else
        on the default mesh. A scattered input is at `input_points`, by default training's.
        """
        space, values = self.problem.input, jnp.asarray(values, self.hardware.dtype)
        rank = len(spatial_axes(space))
        shape, channels = values.shape[:rank], values.shape[rank:]
        mesh: Mesh | None = (
            Grid(space.domain, shape) if space.layout == "grid" and len(shape) == rank else None
        )
        if space.layout == "points":
            shared = self.sampling.input if isinstance(self.sampling.input, Cloud) else None
            mesh = shared if input_points is None else self._points(space.domain, input_points)
        if mesh is None or mesh.shape != shape or (channels or (1,)) != (space.channels,):
            raise BanachError(
                f"expected one sample with axes ({', '.join(standard_order(space)[1:])}) "
                f"for {space}, found an array of shape {values.shape}",
                hint="for several samples, use jax.vmap or the method `predict`; "
                "scattered values need as many `input_points`",
            )
        function = Sampled(jnp.moveaxis(values.reshape(*shape, -1), -1, 0), mesh)
        asked = None if points is None else self._points(self.problem.output.domain, points)
        output = self.apply(function, self.query(mesh, resolution, asked)).values
        return jnp.moveaxis(output, 0, -1) if len(output) > 1 or channels == (1,) else output[0]

    def apply(self, function: Sampled, query: Mesh) -> Sampled:
        with jax.default_matmul_precision("highest"), raising_refusals():
            return self.decoder(self.approximator.after(self.encoder, function), query)

    def apply_to_all(self, inputs: Functions, where: Where) -> Floats:
        """Outputs of shape (sample, channel, *where.shape), with no checks."""
        return apply_to_all(self, inputs, where)

    def query(
        self, given: Where, resolution: Shape | None = None, points: Where | None = None
    ) -> Any:
        """Where to answer. By default at the input's points if it can, else at training's."""
        space, trained = self.problem.output, self.sampling.output
        if points is not None and resolution is not None:
            raise BanachError("expected a resolution or points, found both", hint="give only one")
        if resolution is not None:
            return Grid.of(space.domain, resolution)
        if points is not None:
            return points
        if not space.domain.same_box(given.domain) or space.layout != self.problem.input.layout:
            return trained
        if (
            isinstance(trained, Cloud)
            and getattr(self.sampling.input, "digest", None) != trained.digest
        ):
            return trained
        return given if given.domain == space.domain else replace(given, domain=space.domain)

    def predict(
        self,
        inputs: ArrayLike,
        *,
        resolution: Shape | None = None,
        points: ArrayLike | None = None,
        input_points: ArrayLike | None = None,
        axes: Sequence[str] | None = None,
        steps: int | None = None,
    ) -> Floats:
        """Check a set of inputs, then give outputs of shape (sample, *axes, channel).

        `axes` states another order of the input's axes. One sample needs no sample axis. With
        `steps`, each output is the next input, and a step axis follows the sample axis.
        """
        functions, order = read_inputs(
            self, [_part(inputs, axes)], None if input_points is None else _part(input_points)
        )
        if len(unusual := np.flatnonzero(self.trust.is_unusual(functions))):
            _log.warning("Unlike the training inputs: samples %s.", unusual[:20].tolist())
        chunks = self.answer(
            functions, order, resolution, None if points is None else _part(points), steps
        )
        outputs = np.concatenate(list(chunks))
        return outputs if "sample" in order else outputs[0]

    def is_unusual(
        self,
        inputs: ArrayLike,
        *,
        input_points: ArrayLike | None = None,
        axes: Sequence[str] | None = None,
    ) -> NDArray[np.bool_]:
        """For each input, whether it is unlike the training inputs."""
        where = None if input_points is None else _part(input_points)
        return self.trust.is_unusual(read_inputs(self, [_part(inputs, axes)], where)[0])

    def interval(self, level: float = 0.9) -> Floats:
        """Half-widths, by channel, of a band that holds the whole true output with that chance."""
        return self.trust.half_widths(level)

    def answer(
        self,
        inputs: Functions,
        order: Sequence[str],
        resolution: Shape | None,
        points: Part | None,
        steps: int | None,
    ) -> Iterator[Floats]:
        """Outputs in chunks of samples, with a channel axis if they need one or the inputs had."""
        asked = points and read_points(points, self.problem.output.domain)
        if isinstance(asked, Clouds) and len(asked.coordinates) != len(inputs):
            raise BanachError(
                f"found points for {len(asked.coordinates)} samples, and {len(inputs)} inputs"
            )
        axis, single = (
            1 + (steps is not None),
            self.problem.input.channels == 1 and self.problem.input.form != "scalars",
        )
        keep_axis = self.problem.output.channels > 1 or (single and "channel" in order)
        for chunk in predictions(self, inputs, self.query(inputs.where, resolution, asked), steps):
            yield np.moveaxis(chunk, axis, -1) if keep_axis else chunk.squeeze(axis)

    def _points(self, domain: Domain, points: ArrayLike) -> Points:
        coordinates = jnp.asarray(points, self.hardware.dtype)
        return Points.equally_weighted(
            domain, coordinates.reshape(len(coordinates), domain.dimension).T
        )


def _part(array: ArrayLike, axes: Sequence[str] | None = None) -> Part:
    return Part([Entry.of(np.asarray(array))], axes)
