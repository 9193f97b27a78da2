"""What `banach predict` takes and prints for a model that has equations."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from banach.model.evidence import Evidence

Refine = Annotated[
    bool, typer.Option("--refine", help="Lower each output's residual in the spec's equations.")
]

_MOST_LISTED = 10


def residuals_as_json(evidence: "Evidence") -> dict[str, Any]:
    """The keys that `--json` adds."""
    result = {
        "residual": float(evidence.residuals.mean()),
        "residuals": evidence.residuals.tolist(),
    }
    if evidence.before is not None:
        result["residuals_before"] = evidence.before.tolist()
    return result


def print_residuals(evidence: "Evidence") -> None:
    """Print each sample's residual if there are few, and otherwise the mean and the worst."""
    residuals = evidence.residuals
    if len(residuals) <= _MOST_LISTED:
        print(f"Residual of each sample: {', '.join(f'{each:.3g}' for each in residuals)}.")
    else:
        worst = f"{residuals.max():.3g}, for sample {residuals.argmax()}"
        print(f"Residual: {residuals.mean():.3g} on average, and at worst {worst}.")
    if evidence.before is not None:
        print(f"Before refining, it was {evidence.before.mean():.3g} on average.")
