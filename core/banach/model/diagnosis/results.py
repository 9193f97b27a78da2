"""What `diagnose` finds, and how it reads as text."""

from dataclasses import dataclass
from typing import final

from banach.model.complexity import Complexity
from banach.model.diagnosis.budget import Cause
from banach.model.diagnosis.geometry import Spectrum

BUDGET_HEADERS = ("part", "relative L2", "ratio to the mean's")


@final
@dataclass(frozen=True)
class BudgetPart:
    """One part of a model's error.

    Attributes:
        cause: What is at fault if this part is the largest.
        name: What it is, in words.
        error: Its relative L² size, as a mean over fields. None if the part is not defined.
        ratio_to_mean: Its size over the error of the mean training output, which no unit changes.
        note: Why it is not defined.
    """

    cause: Cause
    name: str
    error: float | None
    ratio_to_mean: float | None
    note: str = ""


@final
@dataclass(frozen=True)
class Diagnosis:
    """Where a model's error comes from, and what to try next.

    Attributes:
        bottleneck: The cause of the part with the largest `ratio_to_mean`. It is None if the error
            is only rounding.
        reason: What that means, as a sentence.
        next_step: An override to train with, as `--set` takes it, unless no setting can help.
        error: The relative L² error on the unseen pairs, with any noise that their outputs have.
        ratio_to_mean: That error over the error of the mean training output.
        training_error: The relative L² error on training pairs.
        measured_on: Which the unseen pairs are: test pairs only if too few others were held out.
        parts: The error budget.
        unexplained: The share of the squared error that the parts' squares leave. It is negative
            where they add up to more, since they overlap or are measured on other pairs.
        intrinsic_dimension: Of the encoded inputs, if there are enough of them.
        sample_rate: The theory bounds the squared error by a multiple of n^−sample_rate.
        spectra: Of the inputs and the outputs, with each channel scaled to unit variance.
        complexity: The operator's size.
    """

    bottleneck: Cause | None
    reason: str
    next_step: str | None
    error: float
    ratio_to_mean: float
    training_error: float
    measured_on: str
    parts: list[BudgetPart]
    unexplained: float
    intrinsic_dimension: float | None
    sample_rate: float | None
    spectra: dict[str, Spectrum]
    complexity: Complexity

    def budget(self) -> list[tuple[str, str, str]]:
        """The parts and their total, as the rows of a table under `BUDGET_HEADERS`."""
        rows = []
        for part in self.parts:
            if part.error is None:
                rows.append((part.name, "not defined", part.note))
            else:
                rows.append((part.name, f"{part.error:.3g}", f"{part.ratio_to_mean:.3g}"))
        total = f"all, on {self.measured_on}"
        return [*rows, (total, f"{self.error:.3g}", f"{self.ratio_to_mean:.3g}")]

    def facts(self) -> list[tuple[str, str]]:
        """All but the budget, in words."""
        facts = []
        if self.bottleneck is not None:
            if self.unexplained >= 0:
                left = f"{self.unexplained:.0%} of the squared error"
            else:
                left = f"none: the parts' squares exceed the error's by {-self.unexplained:.0%}"
            facts.append(("unexplained", left))
        if self.intrinsic_dimension and self.sample_rate:
            bound = (
                f"squared error ≲ n^−{self.sample_rate:.2f}: a worst-case bound, with unknown "
                "constants; `banach study` measures the real rate"
            )
            facts.append(("intrinsic dimension d₀", f"{self.intrinsic_dimension:.1f}"))
            facts.append(("the theory's sample rate", bound))
        else:
            facts.append(("intrinsic dimension d₀", "unknown: it takes 48 different samples"))
        for side, spectrum in self.spectra.items():
            text = f"components that leave 1%: {spectrum.components}"
            if spectrum.decay:
                text += f"; singular values fall like j^−{spectrum.decay:.1f}"
            facts.append((f"PCA of the {side}", text))
        return facts + [(name, f"{count:,}") for name, count in self.complexity.rows()]
