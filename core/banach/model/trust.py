"""What a model knows of its own limits: prediction intervals, and inputs unlike its data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.errors import BanachError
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


@final
@dataclass(frozen=True, eq=False)
class Trust:
    """Named arrays, which are saved with the model. An untrained operator has none."""

    arrays: Mapping[str, Floats] = field(default_factory=dict)
    #: The training inputs' mesh.
    mesh: Mesh | None = None

    @classmethod
    def learnt(
        cls, inputs: Functions, held_out: list[Functions], scales: Floats, largest_errors: Floats
    ) -> "Trust":
        """From the training inputs, others, and the calibration pairs' errors by channel."""
        chosen = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_SAMPLES)).astype(int)
        mean, deviation = inputs.channel_moments()
        arrays = {"moments": np.array([mean, deviation])}
        features = cls(arrays, inputs.common_mesh)._features(inputs[chosen])
        centre = features.mean(axis=0)
        spreads, directions = _leading(features - centre, min(_MOST_COMPONENTS, len(chosen) // 4))
        arrays |= {"centre": centre, "directions": directions, "spreads": spreads}
        partial = cls(arrays, inputs.common_mesh)
        known = [
            partial._distances(features),
            *(partial._distances(partial._features(each)) for each in held_out if len(each)),
        ]
        floors = [
            1,
            _LEAST_RESIDUAL * np.sqrt(np.sum((features - centre) ** 2) / len(chosen)) + 1e-6,
        ]
        limits = np.maximum(_MARGIN * np.concatenate(known).max(axis=0), floors)
        scores = np.sort((largest_errors / np.where(scales > 0, scales, np.inf)).max(axis=1))
        return cls(
            arrays | {"limits": limits, "scales": scales, "scores": scores}, inputs.common_mesh
        )

    def half_widths(self, level: float) -> Floats:
        """Split conformal prediction, with the largest error of a sample as its score."""
        if not 0 < level < 1:
            raise BanachError(f"expected a level between 0 and 1, such as 0.9, found {level:g}")
        scores = self.arrays.get("scores", np.empty(0))
        rank = math.ceil(round((len(scores) + 1) * level, 9))
        if rank > len(scores):
            needed = math.ceil(level / (1 - level) - 1e-6)
            raise BanachError(
                f"a level of {level:g} needs {needed} calibration samples, found {len(scores)}",
                hint="lower the level, or train with more samples or a larger training.calibration",
            )
        return np.asarray(scores[max(rank, 1) - 1] * self.arrays["scales"])

    def is_unusual(self, inputs: Functions) -> NDArray[np.bool_]:
        """Whether each input is too far along the main directions of the data, or off them."""
        if "limits" not in self.arrays:
            return np.zeros(len(inputs), bool)
        distances = [self._distances(self._features(chunk)) for chunk in inputs.chunks()]
        return np.asarray((np.concatenate(distances) > self.arrays["limits"]).any(axis=1))

    def typical_inputs(self) -> Functions:
        """Three random inputs along the main directions of the training data."""
        assert self.mesh is not None
        arrays, probes = self.arrays, _probes(self.mesh)
        along = np.random.default_rng(0).standard_normal((3, len(arrays["spreads"]))) / 2
        features = arrays["centre"] + along * arrays["spreads"] @ arrays["directions"]
        mean, deviation = arrays["moments"][..., None]
        values = features.reshape(3, len(mean), -1) * probes.size**0.5 * deviation + mean
        return Functions(values.reshape(3, len(mean), *probes.shape), probes)

    def _features(self, inputs: Functions) -> Floats:
        """Normalised values at fixed probes, which mean the same at every resolution."""
        assert self.mesh is not None
        probes = _probes(self.mesh)
        mean, deviation = self.arrays["moments"][..., None]
        # A channel that never varied in training is measured against its own size.
        scale = np.where(deviation > 0, deviation, np.where(mean == 0, 1, abs(mean)))
        chunks = [chunk.on(probes, fill=True).values for chunk in inputs.chunks()]
        values = np.concatenate(chunks).reshape(len(inputs), len(mean), -1)
        return np.asarray(((values - mean) / scale).reshape(len(inputs), -1) / probes.size**0.5)

    def _distances(self, features: Floats) -> Floats:
        centred = features - self.arrays["centre"]
        along = centred @ self.arrays["directions"].T
        residuals = np.linalg.norm(centred - along @ self.arrays["directions"], axis=1)
        return np.stack([np.linalg.norm(along / self.arrays["spreads"], axis=1), residuals], axis=1)


def _leading(centred: Floats, count: int) -> tuple[Any, Any]:
    """Principal deviations and directions, less any too faint to tell from interpolation error."""
    variances, weights = (
        each[..., ::-1][..., :count] for each in np.linalg.eigh(centred @ centred.T)
    )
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
