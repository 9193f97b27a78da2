"""Error against size: five methods on a Hamilton–Jacobi operator, and four on the hard functional.

    python benchmarks/curse.py FOLDER

Every run has the same time, and each method its best optimiser. Repeat the command to resume.
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

import banach
from banach.tools.experiments.plots import draw_lines
from machine import table_head

SHARED = ["training.minutes=0.5", "training.calibration=0"]
PENDULUM = {
    "kind": "hamilton-jacobi",
    "hamiltonian": "p_x**2 / 2 - cos(x)",
    "samples": 2000,
    "test_samples": 100,
}
WIDTHS = (8, 16, 32, 64, 128)
#: Each method's spec, its settings, and the keys that grow together.
GENERAL = {
    "FNO": (
        "fno",
        ["training.optimizer.weight_decay=0.01"],
        {
            "encoder.width": (3, 5, 8, 16, 32),
            "approximator.modes": (4, 6, 8, 12, 16),
            "decoder.hidden": (6, 10, 16, 32, 64),
        },
    ),
    "DeepONet": (
        "deeponet",
        ["encoder.points=32"],
        dict.fromkeys(("approximator.width", "decoder.width", "decoder.terms"), WIDTHS),
    ),
    "NOMAD": (
        "nomad",
        ["encoder.points=32", "decoder.latent=16"],
        dict.fromkeys(("approximator.width", "decoder.width"), WIDTHS),
    ),
    "PCA-Net": (
        "pca-net",
        ["encoder.components=31"],
        dict.fromkeys(("approximator.width", "decoder.components"), WIDTHS),
    ),
}
#: A constant function has one principal component.
ON_CONSTANTS = GENERAL | {"PCA-Net": ("hard-functional", [], {"approximator.width": WIDTHS})}
FLOW_WIDTHS = {"approximator.width": (4, 6, 10, 16, 24)}


def on_pendulum(folder: Path) -> dict[str, banach.Study]:
    shared = [f"data={json.dumps(PENDULUM)}", *SHARED]
    return sweep({"HJ-Net": ("pendulum", [], FLOW_WIDTHS)} | GENERAL, shared, folder)


def on_hard_functional(folder: Path) -> dict[str, banach.Study]:
    data = banach.load_spec("hard-functional").model_dump(mode="json")["data"]
    return sweep(ON_CONSTANTS, [f"data={json.dumps(data)}", *SHARED], folder)


def sweep(methods: dict, shared: list[str], folder: Path) -> dict[str, banach.Study]:
    return {
        name: banach.study(spec, vary, folder / name, shared + own, seeds=1, by_parameters=True)
        for name, (spec, own, vary) in methods.items()
    }


def main(folder: Path) -> None:
    problems = {
        "Hamilton–Jacobi (pendulum)": on_pendulum(folder / "pendulum"),
        "Hard functional": on_hard_functional(folder / "hard"),
    }
    figure = Figure(figsize=(13, 4.6), layout="constrained")
    print(table_head("Problem", "Method", "Weights: error", "Rate", "Growth of the cost"))
    for axes, (title, studies) in zip(figure.subplots(1, 2), problems.items(), strict=True):
        # In one order, so that a method has one colour in both panels.
        lines = {name: studies[name].line() for name in {**GENERAL, **studies}}
        draw_lines(axes, lines)
        axes.set(title=title, xlabel="non-zero weights")
        for name, found in studies.items():
            runs = "; ".join(
                f"{each.weights:,}: {each.error:.2g}" if each.errors else f"{each.label}: failed"
                for each in found.settings
            )
            for each in found.settings:
                print(*each.failures.values(), end="", file=sys.stderr)
            fit = f"{found.scaling.rate} | {found.scaling.growth}" if found.scaling else " | "
            print(f"| {title} | {name} | {runs} | {fit} |")
    figure.savefig(folder / "curse.png", dpi=90)

    exact = ["approximator=exact-flow", "data.samples=2", "training.calibration=0"]
    points = {"encoder.points": (32, 64, 128, 256)}
    found = banach.study("pendulum", points, folder / "points", exact, seeds=1)
    print(f"\nWith the exact flow, the rate in the number of particles is {found.scaling.rate}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
