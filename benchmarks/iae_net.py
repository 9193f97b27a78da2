"""IAE-Net on the four problems of Ong, Shen and Yang (2022), and its ablations.

    python benchmarks/iae_net.py errors 25                    # each problem, for 25 minutes
    python benchmarks/iae_net.py ablations 3 scattering       # with three seeds
    python benchmarks/iae_net.py multiresolution 3 darcy      # for IAE-Net and its rivals

Runs are kept in runs/iae, so an interrupted benchmark continues where it stopped.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import banach
from banach.operator import apply_to_all
from machine import describe, table_head


@dataclass(frozen=True)
class Case:
    """A bundled spec with some changes, its test grids, and the authors' scales of augmentation."""

    spec: str
    overrides: tuple[str, ...]
    resolutions: tuple[int, ...]
    scales: tuple[float, ...]

    def load(self, *overrides: str) -> banach.Spec:
        return banach.load_spec(self.spec, [*self.overrides, "training.calibration=0", *overrides])


INVERSE = (
    "input.channels=[real, imaginary]",
    "output.channels=1",
    "data.direction=inverse",
    "decoder={kind: project, hidden: 16}",
)
#: At the authors' resolution. A pair's coarse copies meet its shocks at other places in a cell.
SHOCKS = (
    "data={kind: burgers, viscosity: 1e-4, resolution: 1024, test_samples: 100}",
    "encoder={kind: lift, width: 16, coordinates: false}",
    "approximator={kind: iae, blocks: 3, nodes: 4, band: 32}",
    "decoder.hidden=32",
    "training={objective: {kind: coarse-to-fine, scale: 0.25, share: 0.95}, schedule: linear}",
)
CASES = {
    "darcy": Case("iae-darcy", (), (43, 85, 169), (0.6, 0.75, 1.5)),
    "scattering": Case("iae-scattering", (), (27, 54, 108), (1 / 3, 0.5, 2, 3)),
    "inverse-scattering": Case("iae-scattering", INVERSE, (27, 54, 108), (1 / 3, 0.5, 2, 3)),
    "shocks": Case("burgers-shocks", SHOCKS, (1024, 4096), (0.25, 0.5, 2, 4, 8)),
    "ecg": Case("iae-ecg", (), (250, 1000, 2000, 4000), (0.125, 0.25, 0.5, 2)),
}
ABLATIONS = {
    "both paths": [],
    "spatial path only": ["approximator.paths=spatial"],
    "Fourier path only": ["approximator.paths=fourier"],
    "neither path": ["approximator.paths=neither"],
    "residual skips": ["approximator.skips=residual"],
    "no skips": ["approximator.skips=none"],
}
METHODS = {"iae": [], "fno": ["approximator=fno"], "unet": ["approximator=unet"]}


def variants_of(study: str, name: str) -> dict[str, list[str]]:
    """The overrides of each row of a table."""
    if study == "errors":
        return {
            method: METHODS[method] for method in (["iae", "unet"] if name == "ecg" else ["iae"])
        }
    if study == "ablations":
        return ABLATIONS
    objective = f"training.objective={{kind: multiresolution, scales: {list(CASES[name].scales)}}}"
    augmented = {
        f"{method} with multiresolution": [*own, objective] for method, own in METHODS.items()
    }
    return dict(sorted((METHODS | augmented).items()))


def error_with_offset(model: banach.Model) -> float:
    """The authors' error, in which each channel is first scaled to [0, 1] over the test set."""
    test = model.spec.data.test_pairs(model.spec.problem, None)
    truth = test.outputs.values
    predicted = apply_to_all(model.operator, test.inputs, test.outputs.mesh)
    least, span = truth.min((0, 2, 3), keepdims=True), np.ptp(truth, (0, 2, 3), keepdims=True)
    misses, targets = (
        np.square(each / span).sum((1, 2, 3)) for each in (predicted - truth, truth - least)
    )
    return float(np.sqrt(misses / targets).mean())


def as_percent(errors: np.ndarray) -> str:
    scatter = f" ± {100 * errors.std(ddof=1):.1g}" if len(errors) > 1 else ""
    return f"{100 * errors.mean():.3g}{scatter}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["errors", "ablations", "multiresolution"])
    parser.add_argument("minutes", type=float, help="each run's time budget")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, help="by default 3 for the ablations, and else 1")
    parser.add_argument("--only", nargs="*", help="the rows to run")
    parser.add_argument("--out", type=Path, default=Path("runs/iae"))
    options = parser.parse_args()
    seeds = options.seeds or (3 if options.study == "ablations" else 1)
    print(describe("banach", "jax"))
    for name in options.cases:
        case, folder = CASES[name], options.out / f"{name}-{options.minutes:g}-minutes"
        specs = {
            row: case.load(*overrides)
            for row, overrides in variants_of(options.study, name).items()
            if not options.only or row in options.only
        }
        resolutions = case.resolutions[: 1 if options.study == "ablations" else None]
        methods = banach.compare(
            specs, folder, minutes=options.minutes, seeds=seeds, resolutions=resolutions
        )
        print(f"\n{name}: errors in percent\n\n{table_head('Model', 'Weights', *resolutions)}")
        for method in methods:
            if method.failures:
                print(f"| {method.name} | failed: {method.failures} |")
                continue
            errors = " | ".join(map(as_percent, method.errors.T))
            print(f"| {method.name} | {method.runs[0].parameters:,} | {errors} |", flush=True)
        if options.study == "errors" and "scattering" in name:
            error = error_with_offset(banach.load(folder / "iae" / "seed-0"))
            print(f"\nWith the authors' offset: {100 * error:.3g}")


if __name__ == "__main__":
    main()
