"""The result of scoring a model."""

from dataclasses import dataclass, field
from typing import final

from banach.model.html import html_table
from banach.model.rollouts.results import RolloutScore, StepScore


@final
@dataclass(frozen=True)
class Score:
    """Relative L² errors, with quadrature weights, on the test set at one resolution.

    A sample's error is ‖predicted − truth‖ / ‖truth‖. With several fields it is the mean of
    theirs, and a declared vector or tensor is one field.

    Attributes:
        relative_l2: The mean over samples.
        ratio_to_mean: The model's absolute error over the mean training output's, for each field
            and then averaged. No unit or offset changes it. At 1, the model has learnt nothing.
        mean_baseline: The `relative_l2` of always answering with the mean training output.
        median: The median over samples.
        worst: The largest over samples.
        resolution: The shape of the outputs' mesh.
        samples: The number of pairs scored.
        seen_in_training: Test pairs left out because they are also in the training data.
        by_channel: Each channel's own error, where there are several.
        by_field: Each field's error, where the fields are not just the channels.
        by_node: For scattered outputs, `relative_l2` with every node counted the same, as most
            benchmarks give it.
        peak: For each field, the relative error of its largest magnitude.
        integral: For each field, the error of its integral over that of its magnitude.
        by_step: For trajectories, the errors of a rollout from each one's first state.
        rollout: For trajectories, what those rollouts show as a whole.
        seen_trajectories: Test trajectories that share a step with the training data.
        data_changed: Whether the spec's training data differ from those that training read.
        residual: If the spec has equations, the mean of `residuals`.
        residuals: Each sample's residual in them, as in `ResidualScore`.
    """

    relative_l2: float
    ratio_to_mean: float
    mean_baseline: float
    median: float
    worst: float
    resolution: tuple[int, ...]
    samples: int
    seen_in_training: int = 0
    by_channel: dict[str, float] = field(default_factory=dict)
    by_field: dict[str, float] = field(default_factory=dict)
    by_node: float | None = None
    peak: dict[str, float] = field(default_factory=dict)
    integral: dict[str, float] = field(default_factory=dict)
    by_step: list[StepScore] = field(default_factory=list)
    rollout: RolloutScore | None = None
    seen_trajectories: int = 0
    data_changed: bool = False
    residual: float | None = None
    residuals: list[float] = field(default_factory=list)

    def columns(self) -> list[tuple[str, str | int | float]]:
        """Its main figures, each with its heading."""
        by_node = [] if self.by_node is None else [("by node", self.by_node)]
        return [
            ("resolution", "x".join(map(str, self.resolution)) or "-"),
            ("test samples", self.samples),
            ("relative L2", self.relative_l2),
            ("ratio to mean", self.ratio_to_mean),
            ("median", self.median),
            ("worst", self.worst),
            ("training mean", self.mean_baseline),
            *by_node,
            *([] if self.residual is None else [("residual", self.residual)]),
            *(self.by_channel | self.by_field).items(),
        ]

    def notes(self) -> list[str]:
        """Sentences on what was left out or has changed."""
        notes = []
        if self.data_changed:
            notes.append("The data have changed since training, so the test set is another.")
        if self.seen_trajectories:
            notes.append(
                f"Left out: {self.seen_in_training} steps of {self.seen_trajectories} test "
                "trajectories that share a step with the training data."
            )
        elif self.seen_in_training:
            count = self.seen_in_training
            notes.append(f"Left out: {count} test pairs that are also in the training data.")
        return notes

    def _repr_html_(self) -> str:
        rows = self.columns()
        for name, error in self.peak.items():
            rows += [(f"peak of {name}", error), (f"integral of {name}", self.integral[name])]
        if self.by_step:
            last = self.by_step[-1]
            rows.append((f"relative L2 after {last.step} steps", last.relative_l2))
        findings = [] if self.rollout is None else self.rollout.findings()
        return html_table("Test errors", rows, [*self.notes(), *findings])


@final
@dataclass(frozen=True)
class ResidualScore:
    """How well the outputs obey the spec's equations, for test inputs with no known output.

    A sample's residual is ‖δ‖ / ‖u‖, where δ is the correction that the linearised equations ask
    of the output u. If the residual that δ was solved from is larger, as when the solver stalls,
    that is given instead. It is blind to a mistyped equation and to the mesh's own error.

    Attributes:
        residual: The mean over samples.
        median_residual: The median over samples.
        worst_residual: The largest over samples.
        resolution: The shape of the outputs' mesh.
        samples: The number of inputs.
        residuals: Each one's residual.
        seen_in_training: Test inputs left out because they are also in the training data.
    """

    residual: float
    median_residual: float
    worst_residual: float
    resolution: tuple[int, ...]
    samples: int
    residuals: list[float]
    seen_in_training: int = 0

    def columns(self) -> list[tuple[str, str | int | float]]:
        """Its main figures, each with its heading."""
        return [
            ("resolution", "x".join(map(str, self.resolution))),
            ("test inputs", self.samples),
            ("residual", self.residual),
            ("median", self.median_residual),
            ("worst", self.worst_residual),
        ]

    def notes(self) -> list[str]:
        """Sentences on what the figures are, and what was left out."""
        notes = [
            "No true output is known. The residual is the relative change that the equations ask "
            "of an output, on this mesh."
        ]
        if self.seen_in_training:
            count = self.seen_in_training
            notes.append(f"Left out: {count} test inputs that are also in the training data.")
        return notes

    def _repr_html_(self) -> str:
        return html_table("Test residuals", self.columns(), self.notes())
