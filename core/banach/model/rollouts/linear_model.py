"""The linear model that a rollout is compared with: dynamic mode decomposition with inputs."""

from dataclasses import dataclass, replace
from typing import Self, final

import numpy as np

from banach.data.functions import Functions
from banach.data.trajectories import Trajectories
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.spaces.stepping import Stepping

_MOST_RANK = 256
_MOST_KNOWN_RANK = 32
#: The rank times the history is at most this.
_MOST_FEATURES = 1024
#: A basis is made from at most so many states, and so many values.
_BASIS_STATES = 1000
_BASIS_VALUES = 2**24
#: The map is fitted to the first runs, up to so many values.
_FITTED_VALUES = 2**27
#: The rank is chosen by rollouts of so many steps, from so many starts.
_CHOICE_STEPS = 20
_CHOICE_STARTS = 256


@final
@dataclass(frozen=True)
class _Basis:
    """The principal components of some functions, with each channel in its own deviation.

    Attributes:
        mean: Of shape (channel × point,).
        factors: What each centred value is multiplied by, of the same shape.
        components: Orthonormal rows, the strongest first.
    """

    mean: Floats
    factors: Floats
    components: Floats

    @classmethod
    def of(cls, functions: Functions, rank: int) -> Self:
        size = functions.values.shape[1] * functions.mesh.size
        count = min(len(functions), _BASIS_STATES, max(_BASIS_VALUES // max(size, 1), 8))
        chosen = np.sort(np.random.default_rng(0).permutation(len(functions))[:count])
        some = functions[chosen].loaded().complete()
        deviations = some.channel_moments()[1]
        factors = np.outer(
            1 / np.where(deviations > 0, deviations, 1), np.sqrt(some.mesh.weights) + 1e-30
        ).ravel()
        values = some.values.reshape(count, size).astype(float)
        centred = (values - values.mean(axis=0)) * factors
        variances, weights = np.linalg.eigh(centred @ centred.T)
        kept = np.flatnonzero(variances > 1e-12 * max(variances[-1], 1e-12))[::-1][:rank]
        components = (weights[:, kept] / np.sqrt(variances[kept])).T @ centred
        return cls(values.mean(axis=0), factors, components)

    def encode(self, functions: Functions) -> Floats:
        """Their coefficients, of shape (function, rank)."""
        chunks = (chunk.complete().values.reshape(len(chunk), -1) for chunk in functions.chunks())
        return np.concatenate(
            [((c - self.mean) * self.factors) @ self.components.T for c in chunks]
        )

    def decode(self, coefficients: Floats) -> Floats:
        """The flat values for the first coefficients, which are on the last axis."""
        components = self.components[: coefficients.shape[-1]]
        return np.asarray(coefficients @ components / self.factors + self.mean)


@final
@dataclass(frozen=True)
class LinearModel:
    """a' = A (a, earlier a, k, 1), fitted by least squares to single steps.

    Here a holds a state's leading principal components. k holds those of all else that a step
    reads: the parameters, static fields, forcing and step lengths.

    Attributes:
        stepping: What a step reads.
        states: The basis of a.
        known: The basis of k, if a step reads more than states.
        matrix: The transpose of A.
    """

    stepping: Stepping
    states: _Basis
    known: _Basis | None
    matrix: Floats

    @classmethod
    def fitted(cls, training: Trajectories, validation: Trajectories, stepping: Stepping) -> Self:
        """Fit each rank to `training`, and keep the one with the best rollouts of `validation`."""
        if training.mesh.per_sample:
            raise BanachError("each run has a mesh of its own")
        training = training[: max(1, len(training) * _FITTED_VALUES // training.size)]
        most = min(_MOST_RANK, _MOST_FEATURES // stepping.history)
        states = _Basis.of(training.windows(1).outputs(), most)
        known = _known_of(training, stepping)
        basis = _Basis.of(known, _MOST_KNOWN_RANK) if known.values.shape[1] else None
        model = cls(stepping, states, basis, np.empty((0, 0)))

        histories, inputs, targets = model._windows(training, 1)
        steps = min(_CHOICE_STEPS, int(validation.steps.max()))
        starts, forcing, truth = model._windows(validation, steps, _CHOICE_STARTS)
        most = len(states.components)
        errors = {}
        for rank in sorted({min(2**power, most) for power in range(_MOST_RANK.bit_length())}):
            features = _features(histories[..., :rank], inputs[:, 0])
            matrix = _least_squares(features, targets[:, 0, :rank])
            misses = truth.copy()
            misses[..., :rank] -= _advance(matrix, starts[..., :rank], forcing)
            with np.errstate(over="ignore"):
                error = np.linalg.norm(misses, axis=-1).mean()
            errors[np.nan_to_num(error, nan=np.inf), rank] = matrix
        return replace(model, matrix=errors[min(errors)])

    @property
    def rank(self) -> int:
        return int(self.matrix.shape[1])

    def coefficients(self, runs: Trajectories, steps: int) -> Floats:
        """A rollout from each run's first history, of shape (run, step, rank)."""
        frames = [self.states.encode(runs.state(frame)) for frame in range(runs.history)]
        # Past its end, a run keeps what its last step read.
        rows = np.minimum(np.arange(steps), runs.steps[:, None] - 1)
        known = self._known(runs)[rows + (np.cumsum(runs.steps) - runs.steps)[:, None]]
        return _advance(self.matrix, np.stack(frames, axis=1)[..., : self.rank], known)

    def _known(self, runs: Trajectories) -> Floats:
        """k at each step, one run after another."""
        if self.known is None:
            return np.empty((runs.steps.sum(), 0))
        return self.known.encode(_known_of(runs, self.stepping))

    def _windows(
        self, runs: Trajectories, steps: int, most: int | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Stretches of steps as coefficients: their histories, each step's k, and their targets."""
        windows, history = runs.windows(steps), runs.history
        windows = windows[:: -(-len(windows) // (most or len(windows)))]
        frames = np.concatenate([self.states.encode(runs.run(each)) for each in range(len(runs))])
        first_step = (np.cumsum(runs.steps) - runs.steps)[windows.runs] + windows.skipped
        first_frame = first_step + history * windows.runs
        states = frames[first_frame[:, None] + np.arange(history + steps)]
        known = self._known(runs)[first_step[:, None] + np.arange(steps)]
        return states[:, :history], known, states[:, history:]


def _known_of(runs: Trajectories, stepping: Stepping) -> Functions:
    """For each step, all that it reads but the states."""
    inputs = runs.windows(1).inputs()
    first = stepping.channels(runs.states.values.shape[1]).states.stop
    stream = inputs.values
    known = replace(
        stream,
        read=lambda steps: stream.read(steps)[:, first:],
        sample_shape=(stream.shape[1] - first, *runs.mesh.shape),
    )
    return inputs.with_values(known)


def _features(histories: Floats, known: Floats) -> Floats:
    flat = histories.reshape(len(histories), -1)
    return np.concatenate([flat, known, np.ones((len(known), 1))], axis=1)


def _least_squares(features: Floats, targets: Floats) -> Floats:
    gram = features.T @ features
    # A slight penalty, since the frames of a history may depend on one another.
    gram[np.diag_indices_from(gram)] += 1e-10 * gram.diagonal() + 1e-20
    return np.asarray(np.linalg.solve(gram, features.T @ targets))


@np.errstate(all="ignore")  # an unstable map may overflow
def _advance(matrix: Floats, histories: Floats, known: Floats) -> Floats:
    """From shapes (run, history, rank) and (run, step, known) to (run, step, rank)."""
    states = []
    for step in range(known.shape[1]):
        states.append(_features(histories, known[:, step]) @ matrix)
        histories = np.concatenate([histories[:, 1:], states[-1][:, None]], axis=1)
    return np.stack(states, axis=1)
