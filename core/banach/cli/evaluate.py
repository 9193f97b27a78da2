"""`banach evaluate`."""

from dataclasses import asdict, astuple
from typing import TYPE_CHECKING

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolutions,
    parse_resolution,
)
from banach.cli.output import print_json, print_table

if TYPE_CHECKING:
    from banach.model.scores import Score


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


def print_scores(scores: "list[Score]") -> None:
    """Print a row for each score, then the first one's peaks, integrals and rollout."""
    headings = [heading for heading, _ in scores[0].columns()]
    print_table(([value for _, value in score.columns()] for score in scores), headings)
    for note in dict.fromkeys(note for score in scores for note in score.notes()):
        print(note)
    if scores[0].peak:
        print()
        rows = ((name, error, scores[0].integral[name]) for name, error in scores[0].peak.items())
        print_table(rows, ("field", "error of its peak", "error of its integral"))
    steps = scores[0].by_step
    if steps:
        print("\nRolled out from each test trajectory's first state:")
        # The powers of two, and the last.
        shown = [each for each in steps if each.step.bit_count() == 1 or each is steps[-1]]
        print_table(map(astuple, shown), ("step", "relative L2", "first state kept"))
