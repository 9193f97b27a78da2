"""The options of `banach predict` for a model that solves an equation, and what it prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.output import print_json, printable
from banach.errors import BanachError
from banach.expressions import evaluate_constant

if TYPE_CHECKING:
    from banach.model.prediction import Prediction
    from banach.operator.answers import Question

Times = Annotated[
    str | None, typer.Option(metavar="T,T", help="For a solver: the times to answer at.")
]
Extras = Annotated[
    str | None,
    typer.Option(
        "--with", metavar="NAMES", help="For a solver: further results, as in gradient,control."
    ),
]
WantsPaths = Annotated[
    bool, typer.Option("--paths", help="For a solver: write the path from each point instead.")
]


def parse_question(times: str | None, extras: str | None) -> "Question":
    """From `--times` and `--with`, which are lists with commas."""
    from banach.operator.answers import Question

    try:
        numbers = tuple(map(evaluate_constant, _items(times)))
    except BanachError as error:
        error.place = "--times"
        raise
    return Question(numbers, _items(extras))


def print_answers(
    prediction: "Prediction", out: Path, written: list[Path], *, as_json: bool
) -> None:
    """Say what was written to `out` and the files beside it, with the notes on the answers."""
    from banach.model.answers import notes_in

    result = prediction.result()
    first = next(iter(result.values()))
    extras = [str(name) for name in result.filter_by_attrs(role="extra")]
    notes = notes_in(result)
    beside = [str(file) for file in written if file != out]
    summary: dict[str, Any] = {
        "out": str(out),
        "shape": first.shape,
        "unusual_samples": [],
        "extras": extras,
        "notes": notes,
    }
    if prediction.half_widths is not None:
        summary["half_widths"] = prediction.half_widths.tolist()
        summary["bounds"] = [file for file in beside if file.endswith(out.suffix)]
    if as_json:
        print_json(summary)
        return
    axes = f", with the axes ({', '.join(map(str, first.dims))})" if first.ndim > 1 else ""
    lines = [f"Wrote {out}, of shape {first.shape}{axes}."]
    if beside:
        lines.append(f"Beside it: {', '.join(beside)}.")
    if extras:
        lines.append(f"Further results: {', '.join(extras)}.")
    if prediction.half_widths is not None:
        lines.append(f"Bounds: {', '.join(f'±{width:.3g}' for width in prediction.half_widths)}.")
    for name, note in notes.items():
        text = f"{note:.2g}" if isinstance(note, float) else note
        lines.append(f"{name.replace('_', ' ').capitalize()}: {text}")
    for line in lines:
        print(printable(line))


def _items(text: str | None) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",")) if text else ()
