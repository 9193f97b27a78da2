"""A trained model: an operator, with its spec, its labels and what it knows of its limits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, final

import equinox as eqx
import jax
import xarray as xr
from jaxtyping import Array, ArrayLike, PyTree

from banach.components.registry import Registry, installed
from banach.geometry.grids import Floats, Shape
from banach.geometry.sampled import Sampling
from banach.io.points import LabelledPoints
from banach.model import calibration, evidence, prediction, scoring, summary, trust
from banach.model.answers import predictor_of
from banach.model.calling import call_model, is_traced
from banach.model.export.exporting import Export, export_operator
from banach.model.given_data import given_pairs
from banach.model.history import Epoch
from banach.model.inputs import Inputs, points_in
from banach.model.loading import read_model
from banach.model.metadata import Metadata
from banach.model.saving import Folder, save_checked
from banach.model.scores import ResidualScore, Score
from banach.model.starts import read_start
from banach.model.traced_rollouts import traced_rollout
from banach.nn.layers import Fitted
from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule
from banach.operator.answers import Question
from banach.operator.operator import Operator
from banach.spec.loading import with_data
from banach.spec.model import Spec

if TYPE_CHECKING:
    # These are imported on use, since plotting would slow down the loading of every model.
    from banach.model.diagnosis.results import Diagnosis
    from banach.model.report.report import HtmlReport


@final
class Model(eqx.Module):
    """A trained map between function spaces, in physical units, at any resolution.

    Calling it takes one sample, and works under `jit`, `vmap` and `grad`. `predict` takes a set,
    checks it, and matches its labels with those of the training data.

    It is an Equinox module, so `eqx.tree_at` and `eqx.apply_updates` give an edited copy. The copy
    can be saved, and has no intervals until `calibrate` gives it new ones.
    """

    operator: Operator
    metadata: Metadata = eqx.field(static=True)

    def __hash__(self) -> int:
        # `jax.jit` hashes the function that it is given, and arrays have no hash.
        return id(self)

    def __repr__(self) -> str:
        return summary.as_text(self.operator, self.metadata)

    def _repr_html_(self) -> str:
        return summary.as_html(self.operator, self.metadata)

    @property
    def spec(self) -> Spec:
        """The spec that it was trained from, with every default written out."""
        return self.metadata.spec

    @property
    def history(self) -> tuple[Epoch, ...]:
        """The loss and the validation error of each epoch."""
        return self.metadata.history

    @property
    def sampling(self) -> Sampling:
        """The number of pairs, and the meshes, that its stages were built for."""
        return self.operator.sampling

    @property
    def trainable(self) -> PyTree:
        """A filter for `eqx.partition`: True at the arrays that gradient descent may change.

        It is False at those that were fitted, such as normalisers and principal components.
        """
        return jax.tree.map(
            eqx.is_inexact_array, self, is_leaf=lambda node: isinstance(node, Fitted)
        )

    @property
    def encoder(self) -> EncoderModule:
        """The first stage."""
        return self.operator.encoder

    @property
    def approximator(self) -> ApproximatorModule:
        """The second stage."""
        return self.operator.approximator

    @property
    def decoder(self) -> DecoderModule:
        """The third stage."""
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

        A float64 model computes in float64 even if JAX's 64-bit mode is off. Under `jit`, `vmap`
        and `grad` its arguments and its result are then rounded to float32.

        Args:
            values: The input, of shape (*domain axes, channel). One channel needs no axis.
            resolution: The points on each axis of the output's grid.
            points: Or where to answer, of shape (point, dimension).
            input_points: Where a scattered input sits. By default, at training's points.

        Returns:
            The output, of shape (*domain axes, channel) or (point, channel).
        """
        return call_model(self.operator, self.metadata, values, resolution, points, input_points)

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
        times: Iterable[float] = (),
        refine: bool = False,
        parameters: Any = None,
        static: Any = None,
        forcing: Any = None,
        time_step: Any = None,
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
            interval: Also give the bounds at this level, such as 0.9. For NumPy, the result is
                then the three arrays (prediction, lower, upper).
            times: For a model that solves an equation, the times to answer at. They take the
                place of the steps in the result.
            refine: For a model with equations, correct each output to lower its residual.
            parameters: For a model of trajectories, as in `rollout`.
            static: The same.
            forcing: The same.
            time_step: The same.

        Returns:
            NumPy for NumPy, of shape (sample, step, *domain axes, channel), xarray for xarray,
            and pandas for pandas.
        """
        question = Question(tuple(map(float, times)))
        request = prediction.Request(
            resolution, self._asked(points), steps, interval, question, refine=refine
        )
        given = Inputs.of(self.spec, inputs, axes, input_points).knowing(
            time_step, parameters=parameters, static=static, forcing=forcing
        )
        return prediction.predict(self.operator, self.metadata, inputs, given, request)

    def solve(
        self,
        inputs: Any = None,
        *,
        times: Iterable[float] = (),
        extras: Iterable[str] = (),
        resolution: Shape | None = None,
        points: Any = None,
        axes: Sequence[str] | None = None,
    ) -> xr.Dataset:
        """For a model that solves an equation: `predict`, with all that it knows of its answers.

        Args:
            inputs: As for `predict`. Leave them out if the spec gives the input as an expression.
            times: The times to answer at. By default, the spec's.
            extras: Further results, such as `["gradient", "control"]`.
            resolution: As for `predict`.
            points: As for `predict`.
            axes: As for `predict`.

        Returns:
            The outputs, the further results, and notes for each sample and time, such as `method`
            and `error_estimate`.
        """
        predictor_of(self.operator)
        names = (extras,) if isinstance(extras, str) else tuple(extras)
        question = Question(tuple(map(float, times)), names)
        request = prediction.Request(resolution, self._asked(points), question=question)
        return self._result(inputs, axes, request).drop_vars("unusual")

    def paths(
        self, inputs: Any = None, *, points: Any = None, axes: Sequence[str] | None = None
    ) -> xr.Dataset:
        """For a model that solves an equation: the optimal path from each of the `points`.

        The arguments are as for `solve`. If the inputs are themselves points, give no others.

        Returns:
            The time, the state and the controls, with the axes (sample, path, step).
        """
        request = prediction.Request(points=self._asked(points), paths=True)
        return self._result(inputs, axes, request)

    def rollout(self, start: Any, steps: int, **options: Any) -> Any:
        """Step states forward in time. It is `predict(start, steps=steps, **options)`.

        It also works under `jit`, `vmap` and `grad`, in the start, the options and the weights. It
        then takes one run's history as a plain array, and checks no values.

        Args:
            start: States of shape (sample, time, *domain axes, channel), of which the last are
                taken: as many as the model's history. One run needs no axis, and nor does one
                state. A Dataset or dict may hold the parameters, static fields and forcing too.
            steps: The number of steps.
            **options: `parameters`, `static` and `forcing`, each an array, a table, a file, or a
                dict of arrays by name. A forcing is matched by its times, or else has a value for
                each given state and each step. `time_step`, for a model of uneven times, is the
                length of all steps or of each. Under a JAX transformation, the lengths between
                the given states come first. The others are as in `predict`.

        Returns:
            The states after each step, in the form of `start`. xarray carries their times.

        Raises:
            BlowUpError: If a state is far outside the range of the training states. Its `result`
                holds the steps before that.
        """
        if is_traced(self.operator, start, options):
            return traced_rollout(self.operator, self.metadata, start, steps, options)
        return self.predict(start, steps=steps, **options)

    def is_unusual(
        self, inputs: Any, *, input_points: Any = None, axes: Sequence[str] | None = None
    ) -> Any:
        """For each input, as `predict` takes them, whether it is unlike the training inputs."""
        given = Inputs.of(self.spec, inputs, axes, input_points)
        start = read_start(self.operator, self.spec, given)
        return self.metadata.trust.is_unusual(start.aligned.functions)

    def residuals(
        self, inputs: Any, *, input_points: Any = None, axes: Sequence[str] | None = None
    ) -> Floats:
        """For each input, as `predict` takes them, its output's residual in the spec's equations.

        That is the relative size of the correction which they ask for. It needs no true output.
        """
        given = Inputs.of(self.spec, inputs, axes, input_points)
        functions = read_start(self.operator, self.spec, given).aligned.functions
        return evidence.Evidence.of(self.operator, self.spec, functions).residuals

    def interval(self, level: float = 0.9) -> Floats:
        """Half-widths, by channel, of a band that holds the whole true output with that chance.

        It holds on the meshes of the calibration pairs, for inputs drawn as theirs were.
        """
        return trust.half_widths(self.operator, self.metadata, level)

    def calibrate(self, data: Any = None) -> "Model":
        """A copy with new prediction intervals, as an edited model or another mesh needs.

        Args:
            data: `(inputs, outputs)`, as `banach.train` takes them. Pairs that training saw are
                left out; leave out any that your own edit saw. By default, the pairs that
                training set aside.
        """
        pairs = None if data is None else given_pairs(self.operator, self.spec, data)
        return Model(self.operator, calibration.calibrate(self.operator, self.metadata, pairs))

    def evaluate(self, data: Any = None, resolution: Shape | None = None) -> Score | ResidualScore:
        """Score the model on pairs that it has not seen.

        If the spec has equations and no test output is known, it gives their residual instead.

        Args:
            data: `(inputs, outputs)`, as `banach.train` takes them. By default, the spec's test
                pairs. Either way, those that training saw are left out and counted.
            resolution: The points on each axis of the outputs' grid. By default, the data's own.
        """
        if data is None:
            return evidence.evaluated(self.operator, self.metadata, resolution)
        pairs = given_pairs(self.operator, self.spec, data, resolution)
        return scoring.score_pairs(self.operator, self.metadata, pairs)

    def diagnose(self, *, data: Any = None) -> "Diagnosis":
        """Split the model's error by cause, and suggest one setting to change.

        Args:
            data: The `(inputs, outputs)` that `banach.train` was given, if the model has been saved
                and loaded since. By default, the spec's data.
        """
        from banach.model.diagnosis.findings import diagnose_operator

        return diagnose_operator(self.operator, self._metadata_with(data))

    def report(
        self, path: Folder | None = None, *, name: str = "Model", data: Any = None
    ) -> "HtmlReport":
        """Make one HTML page: errors beside baselines, learning curves and pictures of cases.

        Args:
            path: The `.html` file to write. Without one, nothing is written.
            name: The page's title.
            data: As for `diagnose`.

        Returns:
            The page and its errors. A notebook shows it.
        """
        from banach.model.report.report import write_report

        file = None if path is None else Path(path)
        return write_report(self.operator, self._metadata_with(data), file, name=name)

    def export(
        self,
        folder: Folder,
        *,
        formats: Iterable[str] | str | None = None,
        resolution: Shape | None = None,
        input_type: str | None = None,
        steps: int | None = None,
    ) -> dict[str, Export]:
        """Write `model.mlirbc` and `model.onnx`, which run the model without Banach.

        Each is loaded again first, and kept only if it gives the model's answers.

        Args:
            folder: Where to write. It is made if need be.
            formats: `stablehlo`, `onnx`, or by default both.
            resolution: The points on each axis of the input's grid. By default, training's.
            input_type: `float32` or `float64`. By default it is `float32`, unless rounding the
                inputs to that would change the answers of a float64 model.
            steps: Export a rollout of so many steps, as `rollout.mlirbc` and `rollout.onnx`.

        Returns:
            For each format, its file, with the types, shapes and names of what it takes and gives.
        """
        return export_operator(
            self.operator,
            self.metadata,
            Path(folder),
            formats=formats,
            resolution=resolution,
            input_type=input_type,
            steps=steps,
        )

    def save(self, folder: Folder, overwrite: bool = False) -> None:
        """Write the model to `folder`, for `banach.load` and the command line.

        Args:
            folder: It is made if need be.
            overwrite: Whether to replace a model or a run that is there. A crash leaves the old
                model or the new one.
        """
        save_checked(self.operator, self.metadata, Path(folder), overwrite=overwrite)

    def _asked(self, points: Any) -> LabelledPoints | None:
        return None if points is None else points_in(points, self.operator.output.domain.names)

    def _result(
        self, inputs: Any, axes: Sequence[str] | None, request: prediction.Request
    ) -> xr.Dataset:
        given = Inputs.of(self.spec, inputs, axes)
        return prediction.Prediction.plan(self.operator, self.metadata, given, request).result()

    def _metadata_with(self, data: Any) -> Metadata:
        if data is None:
            return self.metadata
        return replace(self.metadata, spec=with_data(self.spec, data))


def load(
    folder: Folder, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> Model:
    """Open a saved model. That needs none of its data, and changes no setting of JAX.

    Args:
        folder: What `banach train --out` or `Model.save` wrote.
        overrides: Each is `key.path=value`, for a key under `data` or `hardware`.
        registry: Where its components come from. By default, the installed plugins.
    """
    return Model(*read_model(Path(folder), overrides, registry or installed()))


def evaluate(
    folder: Folder,
    overrides: Iterable[str] = (),
    *,
    resolution: Shape | None = None,
    registry: Registry | None = None,
) -> Score | ResidualScore:
    """Score a saved model on its test data. Overrides may point `data` at other files."""
    return load(folder, overrides, registry=registry).evaluate(resolution=resolution)


def diagnose(
    folder: Folder, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> "Diagnosis":
    """Split a saved model's error by cause. It needs the data that the model was trained on."""
    return load(folder, overrides, registry=registry).diagnose()
