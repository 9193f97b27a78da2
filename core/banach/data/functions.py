"""Sets of functions on the host: in memory, or streamed from disk."""

import hashlib
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, final

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from banach.data.gaps import fill_gaps
from banach.data.streams import Selection, Stream, spans
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.geometry.interpolation import interpolate
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh, Sampled
from banach.spaces.labels import Labels


class Summary(NamedTuple):
    """What one pass learns of each sample. All but the hash are by sample and channel."""

    mean: Floats
    variance: Floats
    least: Floats
    greatest: Floats
    digest: NDArray[np.uint64]

    @property
    def largest(self) -> Floats:
        """The largest magnitude."""
        return np.maximum(self.greatest, -self.least)

    @property
    def mean_square(self) -> Floats:
        return np.asarray(self.variance + self.mean**2)


@final
@dataclass(frozen=True)
class Functions:
    """A set of functions.

    Attributes:
        values: Of shape (sample, channel, *mesh.shape). If the set is streamed from disk this is
            not an array, so go through `chunks`.
        mesh: A grid, a fixed point set, or a point set for each sample.
        masked: Whether NaN stands for a missing value.
        cases: Each sample's name, if the data give names.
        cells: Each sample's `CellMesh`, if they came from meshes.
        labels: What the arrays that they were read from were called.
    """

    values: Any
    mesh: Mesh
    _: KW_ONLY
    masked: bool = False
    cases: NDArray[Any] | None = None
    cells: NDArray[np.object_] | None = None
    labels: Labels | None = None

    @property
    def grid(self) -> Grid:
        if not isinstance(self.mesh, Grid):
            raise BanachError("expected functions on a grid, found scattered points")
        return self.mesh

    @property
    def common_mesh(self) -> Mesh:
        """A fixed mesh to compare them on: their own, or a grid of about as many points."""
        if not self.mesh.per_sample:
            return self.mesh
        side = round(self.mesh.size ** (1 / self.mesh.domain.dimension))
        return Grid.of(self.mesh.domain, max(2, side))

    @property
    def is_streamed(self) -> bool:
        return isinstance(self.values, Stream)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: Selection) -> "Functions":
        subset = replace(
            self,
            values=self.values[samples],
            mesh=self.mesh.select(samples),
            cases=None if self.cases is None else self.cases[samples],
            cells=None if self.cells is None else self.cells[samples],
        )
        if "summary" in vars(self):  # a stream need not be read again
            vars(subset)["summary"] = Summary(*(each[samples] for each in self.summary))  # type: ignore[arg-type]
        return subset

    def reordered(self, order: NDArray[Any]) -> "Functions":
        """The samples in another order. If that is their own, no values are copied."""
        return self if np.array_equal(order, np.arange(len(self))) else self[order]

    def with_labels(self, labels: Labels) -> "Functions":
        """The same functions, under other labels."""
        relabelled = replace(self, labels=labels)
        if "summary" in vars(self):
            vars(relabelled)["summary"] = self.summary
        return relabelled

    def with_values(self, values: Any) -> "Functions":
        return replace(self, values=values)

    def loaded(self) -> "Functions":
        return self.with_values(np.asarray(self.values)) if self.is_streamed else self

    def chunks(self) -> Iterator["Functions"]:
        return (self[span].loaded() for span in spans(len(self), self.values.shape[1:]))

    def batch(self, *, with_mask: bool = False) -> Sampled:
        """All of them on the device, with a leading sample axis to map over."""
        values = np.asarray(self.values)
        mask = jnp.asarray(~np.isnan(values)) if with_mask and self.masked else None
        mesh = self.mesh.on_device() if isinstance(self.mesh, PointSet) else self.mesh
        return Sampled(jnp.asarray(self._filled(values), dtype=float), mesh, mask)

    def on(self, mesh: Mesh, *, fill: bool = False) -> "Functions":
        """Interpolated to `mesh`. Missing values stay so, or you `fill` them from neighbours."""
        masked = self.masked and not fill
        if (self.mesh, self.masked) == (mesh, masked):
            return self
        if self.is_streamed:
            shape = (self.values.shape[1], *mesh.shape)
            stream = Stream(
                lambda some: self[some].loaded().on(mesh.select(some), fill=fill).values,
                np.arange(len(self)),
                shape,
            )
            return replace(self, values=stream, mesh=mesh, masked=masked, cells=None)
        values = self._moved(self._filled(self.values), mesh)
        if masked:
            values = np.where(
                self._moved(np.isnan(self.values).astype(float), mesh) > 0.5, np.nan, values
            )
        return replace(self, values=values, mesh=mesh, masked=masked, cells=None)

    def complete(self) -> "Functions":
        """On one mesh, with no missing value, as a stage's `fit` receives them."""
        return self.on(self.common_mesh, fill=True)

    def mean(self) -> "Functions":
        total = sum(each.values.sum(0, float, keepdims=True) for each in self.complete().chunks())
        return Functions(total / len(self), self.common_mesh)

    def channel_moments(self) -> tuple[Floats, Floats]:
        """Each channel's mean and standard deviation, over samples and space."""
        means, variances = self.summary[:2]
        # Measured from one of its values, a constant channel has a deviation of exactly zero.
        mean = means[0] + np.mean(means - means[0], axis=0)
        return mean, np.sqrt(np.mean(variances + (means - mean) ** 2, axis=0))

    @property
    def norms(self) -> Floats:
        """Each function's L² norm, over all channels."""
        return np.asarray(np.sqrt(np.sum(self.summary.mean_square, axis=1)))

    @cached_property
    def summary(self) -> Summary:
        chunks = [chunk._summarised() for chunk in self.chunks()] or [self.loaded()._summarised()]
        return Summary(*map(np.concatenate, zip(*chunks, strict=True)))

    @np.errstate(all="ignore")
    def _summarised(self) -> Summary:
        values = self.values.reshape(*self.values.shape[:2], self.mesh.size)
        # Hashed in single precision, a sample is the same however it was stored.
        digests = b"".join(
            hashlib.sha256(np.ascontiguousarray(v, "<f4").data).digest()[:8] for v in values
        )
        weights = self.mesh.weights.reshape(-1, 1, self.mesh.size)
        if self.masked or not weights.all():
            weights = weights * ~(np.isnan(values) & self.masked)
            weights = weights / weights.sum(axis=-1, keepdims=True)
            first = np.take_along_axis(
                values, np.broadcast_to(weights, values.shape).argmax(-1)[..., None], -1
            )
            values = np.where(weights > 0, values, first)
        centred = np.subtract(values, values[..., :1], dtype=float)
        mean = np.vecdot(centred, weights)
        variance = np.maximum(np.vecdot(np.square(centred, out=centred), weights) - mean**2, 0)
        return Summary(
            mean + values[..., 0],
            variance,
            values.min(-1),
            values.max(-1),
            np.frombuffer(digests, "<u8"),
        )

    def _moved(self, values: Floats, target: Mesh) -> Floats:
        if not (self.mesh.per_sample or target.per_sample):
            return np.asarray(interpolate(values, self.mesh, target))
        moved = np.full((*values.shape[:2], *target.shape), np.nan, values.dtype)
        for sample, given in enumerate(values):
            source, kept = _of_sample(self.mesh, sample)
            destination, wanted = _of_sample(target, sample)
            moved[sample][..., wanted] = interpolate(given[..., kept], source, destination)
        return moved

    def _filled(self, values: Floats) -> Floats:
        """With each missing value replaced by its nearest neighbour in the array."""
        if not (self.masked or self.mesh.per_sample):
            return values
        return fill_gaps(values, len(self.mesh.shape))


def _of_sample(mesh: Mesh, sample: int) -> tuple[Mesh, Any]:
    """One sample's fixed mesh, and where its points are on the last axis of the values."""
    if isinstance(mesh, PointSet) and mesh.per_sample:
        return mesh.of_sample(sample), mesh.mask[sample]
    return mesh, slice(None)
