"""Flags inputs that are unlike a model's training data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh

_PROBES = 4096
_MOST_SAMPLES = 1000
_MOST_COMPONENTS = 32
#: An input is unusual if it is this much further out than every known one.
_MARGIN = 1.5
#: Of the inputs' spread. Interpolation from another resolution changes them by less.
_LEAST_RESIDUAL = 0.05
#: A channel that never varied in training may move by this share of its value, as rounding does.
_ROUNDING = 1e-5
#: A state has blown up if it is outside the training range by this many times that range's width.
_BLOW_UP = 2
#: A model that saved no range is taken to have had one of so many deviations about its mean.
_DEVIATIONS = 20


@final
@dataclass(frozen=True, eq=False)
class Trust:
    """The region that the training inputs fill, measured in each channel's own deviation.

    Attributes:
        arrays: `moments` holds each channel's mean and deviation, of shape (2, channel).
            `centre`, `directions` and `spreads` are the normalised inputs' mean and principal
            components. `limits` bounds the distance along those directions, and off them.
            `range` holds each channel's least and greatest value.
        mesh: The training inputs' fixed mesh.
    """

    arrays: Mapping[str, Floats]
    mesh: Mesh

    @classmethod
    def learnt(cls, inputs: Functions, held_out: Sequence[Functions]) -> "Trust":
        """Fit the region to the training `inputs`, and widen it to hold those `held_out`."""
        chosen = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_SAMPLES)).astype(int)
        mesh = inputs.common_mesh
        extremes = inputs.summary.least.min(axis=0), inputs.summary.greatest.max(axis=0)
        arrays = {"moments": np.array(inputs.channel_moments()), "range": np.array(extremes, float)}
        features = cls(arrays, mesh)._features(inputs[chosen])
        centre = features.mean(axis=0)
        spreads, directions = _leading(features - centre, min(_MOST_COMPONENTS, len(chosen) // 4))
        arrays |= {"centre": centre, "directions": directions, "spreads": spreads}

        region = cls(arrays, mesh)
        distances = [region._distances(features)]
        for functions in held_out:
            distances += [region._distances(region._features(each)) for each in functions.chunks()]
        spread = np.sqrt(np.sum((features - centre) ** 2) / len(chosen))
        least_limits = [1, _LEAST_RESIDUAL * spread + 1e-6]
        limits = np.maximum(_MARGIN * np.concatenate(distances).max(axis=0), least_limits)
        return cls(arrays | {"limits": limits}, mesh)

    def is_unusual(self, inputs: Functions) -> NDArray[np.bool_]:
        """For each input, whether it is outside the region, or moves a channel that never moved."""
        mean, deviation = self.arrays["moments"]
        flags = []
        for chunk in inputs.chunks():
            unusual = (self._distances(self._features(chunk)) > self.arrays["limits"]).any(axis=1)
            if (deviation == 0).any():
                moved = np.hypot(chunk.summary.mean - mean, np.sqrt(chunk.summary.variance))
                unusual |= (moved > _ROUNDING * abs(mean))[:, deviation == 0].any(axis=1)
            flags.append(unusual)
        return np.concatenate(flags)

    def limits(self) -> tuple[Floats, Floats]:
        """For each input channel, the least and the greatest value of a state that is sound."""
        mean, deviation = self.arrays["moments"]
        guessed = mean - _DEVIATIONS * deviation, mean + _DEVIATIONS * deviation
        least, greatest = self.arrays.get("range", guessed)
        margin = _BLOW_UP * (greatest - least) + 100 * _ROUNDING * abs(mean)
        return least - margin, greatest + margin

    def typical_inputs(self) -> Functions:
        """Three random inputs along the main directions of the training data."""
        arrays, probes = self.arrays, _probes(self.mesh)
        along = np.random.default_rng(0).standard_normal((3, len(arrays["spreads"]))) / 2
        features = arrays["centre"] + along * arrays["spreads"] @ arrays["directions"]
        mean, deviation = arrays["moments"][..., None]
        values = features.reshape(3, len(mean), -1) * probes.size**0.5 * deviation + mean
        return Functions(values.reshape(3, len(mean), *probes.shape), probes)

    def _features(self, inputs: Functions) -> Floats:
        """Normalised values at fixed probes, which mean the same at every resolution."""
        probes = _probes(self.mesh)
        mean, deviation = self.arrays["moments"][..., None]
        scale = np.where(deviation > 0, deviation, np.inf)
        chunks = [chunk.on(probes, fill=True).values for chunk in inputs.chunks()]
        values = np.concatenate(chunks).reshape(len(inputs), len(mean), -1)
        return np.asarray(((values - mean) / scale).reshape(len(inputs), -1) / probes.size**0.5)

    def _distances(self, features: Floats) -> Floats:
        """Along the main directions and off them, of shape (sample, 2)."""
        centred = features - self.arrays["centre"]
        along = centred @ self.arrays["directions"].T
        residuals = np.linalg.norm(centred - along @ self.arrays["directions"], axis=1)
        return np.stack([np.linalg.norm(along / self.arrays["spreads"], axis=1), residuals], axis=1)


def _leading(centred: Floats, count: int) -> tuple[Any, Any]:
    """Principal deviations and directions, less any too faint to tell from interpolation error."""
    variances, weights = np.linalg.eigh(centred @ centred.T)
    variances, weights = variances[::-1][:count], weights[:, ::-1][:, :count]
    kept = variances > max(1e-12, 1e-4 * variances.max(initial=0))
    norms = np.sqrt(variances[kept])
    return norms / len(centred) ** 0.5, (weights[:, kept] / norms).T @ centred


def _probes(mesh: Mesh) -> Mesh:
    if mesh.size <= _PROBES:
        return mesh
    if isinstance(mesh, Grid):
        return mesh.scaled((_PROBES / mesh.size) ** (1 / mesh.domain.dimension))
    coordinates = mesh.coordinates[:, :: math.ceil(mesh.size / _PROBES)]
    return PointSet.equally_weighted(mesh.domain, coordinates, is_fixed=True)
