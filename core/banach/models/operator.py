"""An operator: three stages, and the meshes that it accepts and answers on."""

import math
from collections.abc import Sequence
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike
from numpy.typing import NDArray

from banach.components.sources import Problem
from banach.data.arrays import as_coordinates, as_functions, check_range
from banach.data.pairs import Functions
from banach.errors import BanachError, RefusalError
from banach.models.hardware import cpu_workers, in_parallel, running_on
from banach.models.modules import ApproximatorModule, DecoderModule, EncoderModule
from banach.numerics.batching import map_batch
from banach.numerics.meshes import Floats, Grid, Mesh, Points, Sampled, Sampling
from banach.numerics.refusals import raising_refusals
from banach.spaces.layouts import standard_order
from banach.spec.sections import Hardware

Shape = int | tuple[int, ...]

_POINTS_PER_CALL = 2**18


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

    def __hash__(self) -> int:
        # `jax.jit` hashes the function that it is given, and arrays have no hash.
        return id(self)

    def __call__(
        self, values: ArrayLike, *, resolution: Shape | None = None, points: ArrayLike | None = None
    ) -> Array:
        """The output for one input of shape (*axes, channel), where one channel needs no axis.

        It is given on a grid of `resolution`, at `points` of shape (count, dimension), or else
        on the default grid.
        """
        space, dtype = self.problem.input, self.hardware.precision
        values = jnp.asarray(values, dtype)
        shape, channels = (
            values.shape[: space.domain.dimension],
            values.shape[space.domain.dimension :],
        )
        if (channels or (1,)) != (space.channels,) or len(shape) < space.domain.dimension:
            raise BanachError(
                f"expected one sample with axes ({', '.join(standard_order(space)[1:])}) "
                f"for {space}, found an array of shape {values.shape}",
                hint="for several samples, use jax.vmap or the method `predict`",
            )
        grid = Grid(space.domain, shape)
        coordinates = None if points is None else jnp.asarray(points, dtype)
        if coordinates is not None:
            coordinates = coordinates.reshape(
                len(coordinates), self.problem.output.domain.dimension
            ).T
        function = Sampled(jnp.moveaxis(values.reshape(*shape, -1), -1, 0), grid)
        output = self.apply(function, self.query(grid, resolution, coordinates)).values
        return jnp.moveaxis(output, 0, -1) if len(output) > 1 or channels == (1,) else output[0]

    def apply(self, function: Sampled, query: Mesh) -> Sampled:
        with jax.default_matmul_precision("highest"), raising_refusals():
            return self.decoder(self.approximator(self.encoder(function)), query)

    def query(self, grid: Grid, resolution: Shape | None = None, coordinates: Any = None) -> Mesh:
        """Where to answer. By default, the input's grid if the domains agree, else training's."""
        domain = self.problem.output.domain
        if coordinates is not None and resolution is not None:
            raise BanachError("expected a resolution or points, found both", hint="give only one")
        if coordinates is not None:
            return Points.equally_weighted(
                domain, jnp.asarray(coordinates, self.hardware.precision)
            )
        if resolution is not None:
            return Grid.of(domain, resolution)
        return Grid(domain, grid.shape) if domain.same_box(grid.domain) else self.sampling.output

    def predict(
        self,
        inputs: ArrayLike,
        *,
        resolution: Shape | None = None,
        points: ArrayLike | None = None,
        axes: Sequence[str] | None = None,
    ) -> Floats:
        """Check a set of inputs, then give outputs of shape (sample, *axes, channel).

        `axes` states another order of the input's axes. One sample needs no sample axis.
        """
        array, space = np.asarray(inputs), self.problem.input
        lone = axes is None and array.ndim == len(standard_order(space)) - 1
        array = array[None] if lone else array
        functions = as_functions(array, space, axes)
        if axes is None and not lone:
            self._check_unambiguous(array, functions.grid)
        check_range(functions, self.hardware.precision)
        if points is not None:
            points = as_coordinates(np.asarray(points), self.problem.output.domain)
        with running_on(self.hardware):
            outputs = self.apply_to_all(functions, self.query(functions.grid, resolution, points))
        (broken,) = np.nonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1))
        if len(broken):
            raise BanachError(
                f"the prediction for sample {broken[0]} is not finite",
                hint="check that the input has the units of the training data",
            )
        channel_axis = outputs.shape[1] > 1 or array.ndim > len(standard_order(space))
        outputs = np.moveaxis(outputs, 1, -1) if channel_axis else outputs[:, 0]
        return outputs[0] if lone else outputs

    def apply_to_all(self, inputs: Functions, query: Mesh) -> Floats:
        """Outputs of shape (sample, channel, *query.shape), in chunks that bound the memory."""
        points, workers = len(inputs) * max(inputs.grid.size, query.size), cpu_workers()
        calls = min(len(inputs), workers * math.ceil(points / (workers * _POINTS_PER_CALL)))
        # Equal chunks compile once. The last wraps round to the first samples.
        chunks = np.resize(np.arange(len(inputs)), (calls, math.ceil(len(inputs) / calls)))
        outputs = in_parallel(
            lambda chunk: self._apply_to_chunk(inputs, chunk, query),
            list(chunks),
            self.hardware,
        )
        return np.concatenate(outputs)[: len(inputs)]

    def _apply_to_chunk(self, inputs: Functions, chunk: NDArray[Any], query: Mesh) -> Floats:
        """The outputs for the samples numbered in `chunk`. A refusal names the first at fault."""

        def attempt(samples: NDArray[Any]) -> Floats | RefusalError:
            # Repeated up to the chunk's size, fewer samples need no new compilation.
            batch = inputs[np.resize(samples, len(chunk))].batch()
            try:
                with raising_refusals():
                    return np.asarray(_apply_batch(self, batch, query))
            except RefusalError as refusal:
                return refusal

        if not isinstance(outcome := attempt(chunk), RefusalError):
            return outcome
        suspects = chunk
        while len(suspects) > 1:
            first, second = np.array_split(suspects, 2)
            suspects = first if isinstance(attempt(first), RefusalError) else second
        if len(chunk) > 1 and isinstance(alone := attempt(suspects), RefusalError):
            outcome = alone
        raise RefusalError(f"sample {suspects[0]}: {outcome.message}", hint=outcome.hint)

    def _check_unambiguous(self, array: Any, grid: Grid) -> None:
        """Inputs for a model whose training file had another order may well have that order."""
        stated = self.problem.source.input_order()
        standard = standard_order(self.problem.input, channel_axis="channel" in (stated or ()))
        if stated is None or stated == standard or array.ndim != len(stated):
            return
        as_stated = tuple(array.shape[stated.index(name)] for name in grid.domain.names)
        if grid != self.sampling.input or as_stated == grid.shape:
            raise BanachError(
                f"an array of shape {array.shape} may have the axes ({', '.join(standard)}) or, "
                f"like the training file, ({', '.join(stated)})",
                hint=f"say which with --axes {','.join(standard)} or --axes {','.join(stated)}",
            )


@eqx.filter_jit
def _apply_batch(operator: Operator, batch: Sampled, query: Mesh) -> Array:
    outputs: Array = map_batch(lambda function: operator.apply(function, query).values, batch)
    return outputs
