"""Every architecture on the benchmark problems, through `banach.compare`.

    python benchmarks/methods.py              # all: about an hour and a half on one core
    python benchmarks/methods.py darcy ecg    # some

Runs are kept in runs/methods, so an interrupted benchmark continues where it stopped.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import banach
from machine import describe, table_head

OUT = Path("runs/methods")
CORE = ("iae", "fno", "galerkin-transformer")
PUBLISHED = (*CORE, "fourier-transformer", "resnet", "deeponet")
NEWER = ("born", "slice-attention")
OTHERS = ("ffno", "unet", "pod-deeponet", "nomad", "pca-net", "integral", "spectral", "kernel")
#: A third of the full problem: as many points to a wavelength, and to a scatterer.
SMALL_SCATTERING = (
    "data.frequency=6*pi",
    "data.width=0.045",
    "data.resolution=27",
    "data.samples=4000",
)


@dataclass(frozen=True)
class Case:
    problem: str
    methods: tuple[str, ...]
    minutes: float
    resolutions: tuple[int, ...]
    overrides: tuple[str, ...] = ()
    #: Of `lift`.
    width: int = 32

    def spec(self, method: str) -> banach.Spec:
        problem = banach.load_spec(self.problem, ["data.test_samples=100", *self.overrides])
        stages = banach.load_spec(method)
        resolved = stages.model_dump(mode="json") | problem.model_dump(
            mode="json", include={"input", "output", "data"}
        )
        return banach.load_spec(
            resolved, [f"encoder.width={self.width}"] * (stages.encoder.kind == "lift")
        )


def shocks(viscosity: str, methods: tuple[str, ...], minutes: float = 0.5) -> Case:
    resolutions = (128, 256, 384, 700, 1024)
    return Case("burgers-shocks", methods, minutes, resolutions, (f"data.viscosity={viscosity}",))


def darcy(methods: tuple[str, ...], minutes: float) -> Case:
    return Case("darcy", methods, minutes, (22, 43, 61, 85, 141), ("data.resolution=43",), 16)


def scattering(problem: str) -> Case:
    methods = (*CORE, "resnet", "deeponet")
    return Case(problem, methods, 0.75, (20, 27, 41, 54, 81), SMALL_SCATTERING, 16)


def ecg(methods: tuple[str, ...], minutes: float) -> Case:
    return Case("iae-ecg", methods, minutes, (500, 750, 1000, 1500, 2000), width=16)


CASES = {
    "burgers": Case("burgers", (*PUBLISHED, *NEWER, *OTHERS), 0.5, (128, 256, 384, 700, 2048)),
    "viscosity-1e-1": shocks("1e-1", CORE),
    "viscosity-1e-2": shocks("1e-2", CORE),
    "viscosity-1e-3": shocks("1e-3", CORE),
    "viscosity-1e-4": shocks("1e-4", PUBLISHED),
    "darcy": darcy((*CORE, *NEWER, "resnet", "deeponet"), 1),
    "scattering": scattering("scattering"),
    "inverse-scattering": scattering("inverse-scattering"),
    "ecg": ecg((*CORE, "iae-residual", "iae-no-skips", "resnet", "unet", "deeponet"), 0.75),
    "viscosity-1e-4-longer": shocks("1e-4", ("iae",), 3),
}


def main(names: list[str]) -> None:
    print(describe("banach", "jax"))
    for name in names:
        case = CASES[name]
        specs = {method: case.spec(method) for method in case.methods}
        methods = banach.compare(
            specs, OUT / name, minutes=case.minutes, seeds=1, resolutions=case.resolutions
        )
        head = table_head("Method", "Parameters", "Inference, ms", *case.resolutions)
        print(f"\n{name}, {case.minutes:g} min each\n\n{head}")
        for method in methods:
            for run in method.runs:
                errors = (
                    f"{100 * score.relative_l2:.3g}"
                    + (
                        f" ({100 * score.by_channel['fetus']:.3g})"
                        if case.problem == "iae-ecg"
                        else ""
                    )
                    for score in run.scores
                )
                cost = f"{run.parameters:,} | {1000 * run.inference_seconds:.2g}"
                print(f"| `{method.name}` | {cost} | {' | '.join(errors)} |", flush=True)
            for failure in method.failures.values():
                print(f"| `{method.name}` | failed: {failure} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
