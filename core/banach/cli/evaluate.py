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
    from banach.model.scoring import Score


def evaluate(
    folder: ModelFolder,
    resolution: Resolutions = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Report the test error, beside that of always answering with the training mean."""
    shapes = [parse_resolution(text) for text in resolution or ()]
    from banach.model.saving import load
    from banach.model.scoring import score

    model = load(folder, overrides or ())
    scores = [score(model, shape) for shape in shapes] or [score(model)]
    if as_json:
        print_json(asdict(scores[0]) | {"by_resolution": [asdict(each) for each in scores]})
    else:
        print_scores(scores)


def print_scores(scores: "list[Score]") -> None:
    print_table(
        (
            (
                "x".join(map(str, s.resolution)) or "-",
                s.samples,
                s.relative_l2,
                s.median,
                s.worst,
                s.mean_baseline,
                *s.by_channel.values(),
            )
            for s in scores
        ),
        (
            "resolution",
            "test samples",
            "relative L2",
            "median",
            "worst",
            "training mean",
            *scores[0].by_channel,
        ),
    )
    if left_out := max(score.seen_in_training for score in scores):
        print(f"Left out: {left_out} test pairs that are also in the training data.")
    if steps := scores[0].by_step:
        print("\nRolled out from each test trajectory's first state:")
        shown = [each for each in steps if each.step.bit_count() == 1 or each is steps[-1]]
        print_table(map(astuple, shown), ("step", "relative L2", "first state kept"))
