"""Sets of functions on the host: in memory, or streamed from disk."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, final

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from banach.data.streams import Selection, Stream, spans
from banach.errors import BanachError
from banach.geometry.interpolation import interpolate
from banach.geometry.meshes import Cloud, FixedMesh, Floats, Grid, Points, Sampled
from banach.spaces.domains import Domain


@final
@dataclass(frozen=True)
class Clouds:
    """Each sample's own points, of shape (sample, dimension, point), padded with NaN."""

    domain: Domain
    coordinates: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.coordinates.shape[2:]

    @property
    def size(self) -> int:
        return int(self.coordinates.shape[2])

    @property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.coordinates).any(axis=1))

    def __getitem__(self, samples: Selection) -> "Clouds":
        return Clouds(self.domain, self.coordinates[samples])

    def batch(self) -> Points:
        """On the device, where padding has no weight."""
        lower = np.array([[axis.lower] for axis in self.domain.axes])
        coordinates = np.where(self.present[:, None], self.coordinates, lower)
        weights = self.present / self.present.sum(axis=1, keepdims=True)
        return Points(self.domain, jnp.asarray(coordinates, float), jnp.asarray(weights, float))


class Summary(NamedTuple):
    """What one pass learns of each sample. All but the hash are by sample and channel."""

    mean: Floats
    variance: Floats
    largest: Floats
    digest: NDArray[np.uint64]

    @property
    def mean_square(self) -> Floats:
        return np.asarray(self.variance + self.mean**2)


@final
@dataclass(frozen=True)
class Functions:
    """Functions on one mesh, with values of shape (sample, channel, *mesh.shape).

    If they are streamed, `values` is not an array: go through `chunks`.
    """

    values: Any
    mesh: FixedMesh
    #: If each sample has its own points. `mesh` is then only somewhere to compare them.
    clouds: Clouds | None = None
    #: Whether NaN stands for a missing value.
    masked: bool = False

    @property
    def grid(self) -> Grid:
        if self.clouds or not isinstance(self.mesh, Grid):
            raise BanachError("expected functions on a grid, found scattered points")
        return self.mesh

    @property
    def where(self) -> FixedMesh | Clouds:
        return self.clouds or self.mesh

    @property
    def is_streamed(self) -> bool:
        return isinstance(self.values, Stream)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: Selection) -> "Functions":
        subset = replace(
            self, values=self.values[samples], clouds=self.clouds and self.clouds[samples]
        )
        if "summary" in vars(self):  # a stream need not be read again
            vars(subset)["summary"] = Summary(*(each[samples] for each in self.summary))  # type: ignore[arg-type]
        return subset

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
        mesh = self.clouds.batch() if self.clouds else self.mesh
        return Sampled(jnp.asarray(self._filled(values), dtype=float), mesh, mask)

    def on(self, mesh: FixedMesh, *, fill: bool = False) -> "Functions":
        """Interpolated to `mesh`. Missing values stay so, or you `fill` them from neighbours."""
        masked = self.masked and not fill
        if (self.where, self.masked) == (mesh, masked):
            return self
        if self.is_streamed:
            shape = (self.values.shape[1], *mesh.shape)
            stream = Stream(
                lambda some: self[some].loaded().on(mesh, fill=fill).values,
                np.arange(len(self)),
                shape,
            )
            return Functions(stream, mesh, masked=masked)
        values = self._moved(self._filled(self.values), mesh)
        if masked:
            values = np.where(
                self._moved(np.isnan(self.values).astype(float), mesh) > 0.5, np.nan, values
            )
        return Functions(values, mesh, masked=masked)

    def complete(self) -> "Functions":
        """On one mesh, with no missing value, as a stage's `fit` receives them."""
        return self.on(self.mesh, fill=True)

    def mean(self) -> "Functions":
        total = sum(each.values.sum(0, float, keepdims=True) for each in self.complete().chunks())
        return Functions(total / len(self), self.mesh)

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
        values = self.values.reshape(*self.values.shape[:2], self.where.size)
        # Hashed in single precision, a sample is the same however it was stored.
        digests = b"".join(
            hashlib.sha256(np.ascontiguousarray(v, "<f4").data).digest()[:8] for v in values
        )
        weights = self.clouds.present[:, None] if self.clouds else self.mesh.weights.ravel()
        if self.masked or self.clouds:
            weights = weights * ~(np.isnan(values) & self.masked)
            weights = weights / weights.sum(axis=-1, keepdims=True)
            first = np.take_along_axis(
                values, np.broadcast_to(weights, values.shape).argmax(-1)[..., None], -1
            )
            values = np.where(weights > 0, values, first)
        centred = np.subtract(values, values[..., :1], dtype=float)
        mean = np.vecdot(centred, weights)
        variance = np.maximum(np.vecdot(np.square(centred, out=centred), weights) - mean**2, 0)
        largest = np.maximum(values.max(-1), -values.min(-1))
        return Summary(mean + values[..., 0], variance, largest, np.frombuffer(digests, "<u8"))

    def _moved(self, values: Floats, mesh: FixedMesh) -> Floats:
        if not self.clouds:
            return np.asarray(interpolate(values, self.mesh, mesh))
        samples = zip(values, self.clouds.coordinates, self.clouds.present, strict=True)
        return np.stack(
            [
                interpolate(v[:, kept], Cloud(mesh.domain, at[:, kept]), mesh)
                for v, at, kept in samples
            ]
        )

    def _filled(self, values: Floats) -> Floats:
        """With each missing value replaced by its nearest neighbour in the array."""
        if not (self.masked or self.clouds):
            return values
        filled = values.copy()
        for channel in filled.reshape(-1, *values.shape[2:], copy=False):
            if (missing := np.isnan(channel)).any():
                channel[...] = channel[_nearest_present(missing.tobytes(), missing.shape)]
        return filled


@lru_cache(maxsize=4)
def _nearest_present(missing: bytes, shape: tuple[int, ...]) -> tuple[Any, ...]:
    gaps = np.frombuffer(missing, bool).reshape(shape)
    return tuple(distance_transform_edt(gaps, return_distances=False, return_indices=True))
