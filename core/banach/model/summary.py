"""How a model shows itself, at a prompt and in a notebook."""

from banach.components.stages import STAGES
from banach.model.building import count_numbers
from banach.model.html import html_table
from banach.model.metadata import Metadata
from banach.operator.operator import Operator


def as_text(operator: Operator, metadata: Metadata) -> str:
    """One line, with the spaces, the stages and the size."""
    spaces = f"{operator.input} -> {operator.output}"
    return f"Model({spaces}; {_stages(metadata)}; {count_numbers(operator):,} numbers)"


def as_html(operator: Operator, metadata: Metadata) -> str:
    """A table of what the model maps, and how it was trained."""
    rows: list[tuple[str, object]] = []
    for side, space in (("input", operator.input), ("output", operator.output)):
        rows.append((side, f"{space}: {', '.join(space.names)}" if space.names else space))
    kind = "pairs" if metadata.spec.data.has_pairs() else "inputs"
    rows += [
        ("stages", _stages(metadata)),
        ("size", f"{count_numbers(operator):,} numbers in {operator.hardware.dtype}"),
        (f"training and validation {kind}", len(metadata.seen.own.fingerprints)),
        ("epochs", len(metadata.history)),
        ("training time", f"{metadata.training_seconds:.1f} s"),
    ]
    notes = [] if metadata.finished else ["These are the best weights of an unfinished run."]
    return html_table("Banach model", rows, notes)


def _stages(metadata: Metadata) -> str:
    return ", ".join(getattr(metadata.spec, role).kind for role in STAGES)
