"""Measures each step of each rollout against the truth, in one pass over the runs."""

from collections import defaultdict
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.metrics import field_norms, relative
from banach.data.trajectories import Trajectories
from banach.geometry.grids import Floats, Grid
from banach.model.metadata import Metadata
from banach.model.rollouts.comparison import Block, compare, flat, is_going
from banach.model.rollouts.linear_model import LinearModel
from banach.model.spectra import spectrum
from banach.operator.operator import Operator
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Measures:
    """How some rollouts went. Arrays by run and step hold NaN past the end of a run.

    Attributes:
        runs: The true runs.
        errors: The relative L² errors of the `model`, of `persistence` and, if there is one, of
            the `linear` model, of shape (run, step). They are infinite after a blow-up.
        whole: Each rollout's relative L² error under one norm over all its steps.
        ratio_to_trivial: For each field, the summed absolute error over that of persistence or of
            the mean training state, whichever is less. Then the mean over the fields that vary.
        correlation: Of the predicted and the true departure from the mean training state, of shape
            (run, step). It is zero after a blow-up.
        drifts: For the `truth` and the `model`, each channel's mean over space less that of the
            start, of shape (run, step, channel).
        spectra: For the same two, the energy at each whole number of waves in the later half of
            the runs. It is empty if they are not on a grid, or if any blew up.
    """

    runs: Trajectories
    errors: dict[str, Floats]
    whole: Floats
    ratio_to_trivial: float
    correlation: Floats
    drifts: dict[str, Floats]
    spectra: dict[str, Floats]

    @property
    def has_blown_up(self) -> NDArray[np.bool_]:
        """For each run and step."""
        return np.isinf(self.errors["model"])


def measure(
    operator: Operator, metadata: Metadata, runs: Trajectories, linear: LinearModel | None = None
) -> Measures:
    """Roll the `runs` out from their first history, by the operator and by any `linear` model."""
    space, going = operator.output, is_going(runs)
    means: dict[str, Floats] = defaultdict(lambda: np.empty((*going.shape, space.channels)))
    energies: dict[str, Floats] = {}
    is_sound = np.empty(going.shape, bool)
    is_late = going & (np.arange(going.shape[1]) >= runs.steps[:, None] // 2)
    for block in compare(operator, runs, metadata.state_limits()):
        if block.place[1].start == 0:
            references = _References.of(block.runs, metadata.mean_output, linear, going.shape[1])
        for name, values in references.means(block).items():
            means[name][block.place] = values
        is_sound[block.place] = block.is_sound
        for name, energy in _energies(block, is_late[block.place], metadata).items():
            energies[name] = energies.get(name, 0) + energy / is_late.sum()

    means["model"][~is_sound] = np.inf
    means["model drift"][~is_sound] = np.inf
    errors: dict[str, Floats] = {
        name: _relative_errors(means[name], means["truth"], going, space)
        for name in ("model", "persistence", "linear model")
        if name in means
    }
    totals = [means[name].sum(axis=1, where=going[..., None]) for name in ("model", "truth")]
    correlation = np.where(is_sound, _correlation(means, space), 0)
    return Measures(
        runs,
        errors,
        whole=relative(*(field_norms(each, space) for each in totals)).mean(axis=1),
        ratio_to_trivial=_ratio_to_trivial(means, going, space),
        correlation=np.where(going, correlation, np.nan),
        drifts={
            name: np.where(going[..., None], means[f"{name} drift"], np.nan)
            for name in ("truth", "model")
        },
        spectra=energies if is_sound[going].all() else {},
    )


@final
@dataclass(frozen=True)
class _References:
    """What the blocks of some runs are measured against, beside the truth.

    Attributes:
        start: Each run's last given state, of shape (run, 1, channel, point).
        average: The mean training state, which broadcasts to that shape.
        linear: The linear model, if there is one.
        coefficients: Its rollouts.
    """

    start: Floats
    average: Floats
    linear: LinearModel | None
    coefficients: Floats

    @classmethod
    def of(
        cls, runs: Trajectories, average: Functions, linear: LinearModel | None, steps: int
    ) -> "_References":
        if runs.mesh.per_sample:
            average = average[np.zeros(len(runs), int)]
        return cls(
            flat(np.nan_to_num(runs.state(runs.history - 1).values)[:, None]),
            flat(np.nan_to_num(average.on(runs.mesh).values)[:, None]),
            linear,
            np.empty(0) if linear is None else linear.coefficients(runs, steps),
        )

    @np.errstate(all="ignore")  # the linear model may overflow
    def means(self, block: Block) -> dict[str, Floats]:
        """Means over space, each of shape (run, step, channel). All but the drifts are squares."""
        truth, predicted = block.truth, block.predicted
        differences = {
            "truth": truth,
            "model": predicted - truth,
            "persistence": self.start - truth,
            "true anomaly": truth - self.average,
            "predicted anomaly": predicted - self.average,
        }
        if self.linear is not None:
            states = self.linear.states.decode(self.coefficients[:, block.place[1]])
            differences["linear model"] = states.reshape(truth.shape) - truth
        means = {name: block.mean(each**2) for name, each in differences.items()}
        means = {name: np.where(np.isnan(each), np.inf, each) for name, each in means.items()}
        means["truth drift"] = block.mean(truth - self.start)
        means["model drift"] = block.mean(predicted - self.start)
        return means


def _energies(block: Block, is_late: NDArray[np.bool_], metadata: Metadata) -> dict[str, Floats]:
    """The spectra of the block's late states, summed over those states."""
    mesh = block.runs.mesh
    if not (isinstance(mesh, Grid) and mesh.shape and is_late.any()):
        return {}
    offsets, scales = metadata.mean_output.channel_moments()[0], metadata.output_scales
    energies = {}
    for name, states in (("truth", block.truth), ("model", block.predicted)):
        values = states[is_late]
        if block.runs.constants.masked:
            values[np.broadcast_to(block.weights, states.shape)[is_late] == 0] = np.nan
        late = Functions(
            values.reshape(*values.shape[:2], *mesh.shape), mesh, masked=block.runs.constants.masked
        )
        energies[name] = len(late) * spectrum(late, offsets, np.where(scales > 0, scales, 1)) ** 2
    return energies


def _by_field(squares: Floats, space: Field) -> Floats:
    """From squares of shape (run, step, channel) to norms of shape (run, step, field)."""
    return field_norms(squares.reshape(-1, space.channels), space).reshape(*squares.shape[:2], -1)


def _relative_errors(
    squares: Floats, truth: Floats, going: NDArray[np.bool_], space: Field
) -> Floats:
    errors = relative(_by_field(squares, space), _by_field(truth, space)).mean(axis=-1)
    return np.where(going, errors, np.nan)


def _ratio_to_trivial(means: dict[str, Floats], going: NDArray[np.bool_], space: Field) -> float:
    names = ("model", "persistence", "true anomaly", "truth")
    model, kept, average, size = (field_norms(means[n][going], space).sum(axis=0) for n in names)
    trivial = np.minimum(kept, average)
    varies = trivial > 1e-12 * size
    return float(np.mean(model[varies] / trivial[varies])) if varies.any() else 1.0


@np.errstate(all="ignore")
def _correlation(means: dict[str, Floats], space: Field) -> Floats:
    """⟨a, b⟩ / ‖a‖‖b‖ by the law of cosines, as the mean over the fields that vary."""
    names = ("true anomaly", "predicted anomaly", "model", "truth")
    true, predicted, error, size = (_by_field(means[name], space) for name in names)
    cosines = (true**2 + predicted**2 - error**2) / (2 * true * predicted)
    varies = true > 1e-7 * size
    total = np.where(varies, np.nan_to_num(cosines).clip(-1, 1), 0).sum(axis=-1)
    return np.where(varies.any(axis=-1), total / varies.sum(axis=-1), 1)
