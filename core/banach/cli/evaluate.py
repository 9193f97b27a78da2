"""`banach evaluate`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolutions,
    parse_resolution,
)
from banach.cli.output import print_json, print_table, printable

if TYPE_CHECKING:
    from banach.model.scores import ResidualScore, Score


def evaluate(
    folder: ModelFolder,
    resolution: Resolutions = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Report the test error, beside that of always answering with the training mean."""
    shapes = [parse_resolution(text) for text in resolution or ()]
    from banach.model.model import load
    from banach.model.reading import reading_once

    model = load(folder, overrides or ())
    with reading_once():
        scores = [model.evaluate(resolution=shape) for shape in shapes] or [model.evaluate()]
    if as_json:
        print_json(asdict(scores[0]) | {"by_resolution": [asdict(each) for each in scores]})
    else:
        print_scores(scores)


def print_scores(scores: "list[Score | ResidualScore]") -> None:
    """Print a row for each score, then the first one's peaks, integrals and rollout."""
    from banach.model.scores import ResidualScore

    headings = [heading for heading, _ in scores[0].columns()]
    print_table(([value for _, value in score.columns()] for score in scores), headings)
    for note in dict.fromkeys(note for score in scores for note in score.notes()):
        print(note)
    if isinstance(scores[0], ResidualScore):
        return
    if scores[0].peak:
        print()
        rows = ((name, error, scores[0].integral[name]) for name, error in scores[0].peak.items())
        print_table(rows, ("field", "error of its peak", "error of its integral"))
    if scores[0].rollout is not None:
        from banach.model.rollouts.results import step_table

        print("\nRolled out from the test trajectories:")
        headings, steps = step_table(scores[0].by_step)
        print_table(steps, headings)
        print("\n".join(map(printable, scores[0].rollout.findings())))
