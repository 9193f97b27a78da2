"""`banach study`."""

from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson, Overrides, SpecName, parse_values
from banach.cli.output import exit_on_failures, print_json, print_table

if TYPE_CHECKING:
    from banach.tools.experiments.forecasts import Study

_GROWTH = {
    "algebraic": "The cost grows algebraically with 1/error, over the range that was swept.",
    "faster than algebraic": "The cost grows faster than algebraically with 1/error: the rate "
    "falls along the sweep, as it does near a floor or under the curse of complexity.",
    "no gain": "The error does not fall as this grows.",
    "undetermined": "It takes more values, or less scatter, to tell how the cost grows.",
}


def study(
    spec: SpecName,
    vary: Annotated[
        list[str],
        typer.Option(metavar="KEY=V1,V2,...", help="What to sweep. Further keys move with it."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Where runs go.", show_default="runs/<spec's name>-study")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs at each value.")] = 3,
    target: Annotated[float | None, typer.Option(help="Estimate the cost of this error.")] = None,
    by_parameters: Annotated[
        bool, typer.Option("--by-parameters", help="Count the cost in weights, not in the key.")
    ] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Sweep a setting, and fit how the test error falls. Repeat the command to resume."""
    keys = parse_values(vary)
    out = out or Path("runs", f"{Path(spec).stem}-study")
    from banach.tools.experiments.sweeps import PLOT, RESULTS, study

    result = study(
        spec, keys, out, overrides or (), seeds=seeds, target=target, by_parameters=by_parameters
    )
    if as_json:
        print_json(asdict(result) | {"plot": str(out / PLOT)})
    else:
        _print_study(result, ", ".join(keys))
        print(f"Wrote {out / RESULTS} and {out / PLOT}.")
    exit_on_failures({setting.label: setting.failures for setting in result.settings})


def _print_study(result: "Study", keys: str) -> None:
    rows = []
    for setting in result.settings:
        errors = list(setting.errors.values())
        if errors:
            deviation = stdev(errors) if len(errors) > 1 else ""
            training = mean(setting.training_errors.values())
            held_out = setting.validation_errors.values()
            sizes = (setting.label, setting.weights, len(errors))
            rows.append(
                (*sizes, setting.error, deviation, training, mean(held_out) if held_out else "")
            )
    headers = ("test error", "deviation", "training error", "validation error")
    print_table(rows, (keys, "weights", "runs", *headers))
    scaling, forecast = result.scaling, result.forecast
    if scaling is None or forecast is None:
        print(f"\n{result.no_rate}")
        return
    print(f"\nThe error falls like ({result.across})^-r, with r = {scaling.rate}.")
    print(_GROWTH[scaling.growth])
    if scaling.floor:
        print(f"It levels off near {scaling.floor}.")
    print(f"Extrapolated to {result.across} = {forecast.cost:g}, the error is {forecast.error}.")
    if forecast.target and forecast.needed:
        print(f"An error of {forecast.target:g} needs {result.across} = {forecast.needed}.")
        if forecast.needed.value > forecast.cost:
            print("That is far past the sweep, where a floor that has not yet shown may stop it.")
    elif forecast.target and scaling.growth == "undetermined":
        print(f"The runs so far do not lead to an error of {forecast.target:g}.")
    elif forecast.target:
        print(
            f"An error of {forecast.target:g} is unreachable by this alone: there is a floor above "
            "it. `banach diagnose` on the last run says what sets it."
        )
