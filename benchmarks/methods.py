"""Every architecture on the benchmark problems, through `banach.compare`.

    python benchmarks/methods.py              # all: about a day
    python benchmarks/methods.py darcy ecg    # some

Runs are kept in runs/methods, so an interrupted benchmark continues where it stopped.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import banach
from banach.tools.experiments.comparison import ranked
from iae_net import INVERSE, as_percent
from machine import describe, table_head

OUT = Path("runs/methods")
MINUTES, SEEDS = 3, 3
CORE = ("iae", "fno", "galerkin-transformer")
PUBLISHED = (*CORE, "fourier-transformer", "resnet", "deeponet")
NEWER = ("born", "slice-attention")
OTHERS = ("ffno", "unet", "pod-deeponet", "nomad", "pca-net", "integral", "spectral", "kernel")


@dataclass(frozen=True)
class Case:
    problem: str
    methods: tuple[str, ...]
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


def shocks(viscosity: str, methods: tuple[str, ...]) -> Case:
    resolutions = (128, 256, 384, 700, 1024)
    return Case("burgers-shocks", methods, resolutions, (f"data.viscosity={viscosity}",))


def scattering(*overrides: str) -> Case:
    methods = ("iae-scattering", "fno", "galerkin-transformer", "resnet", "deeponet")
    return Case("iae-scattering", methods, (20, 27, 41, 54, 81), overrides, 16)


CASES = {
    "burgers": Case("burgers", (*PUBLISHED, *NEWER, *OTHERS), (128, 256, 384, 700, 2048)),
    "viscosity-1e-1": shocks("1e-1", CORE),
    "viscosity-1e-2": shocks("1e-2", CORE),
    "viscosity-1e-3": shocks("1e-3", CORE),
    "viscosity-1e-4": shocks("1e-4", PUBLISHED),
    "darcy": Case(
        "iae-darcy", (*CORE, *NEWER, "resnet", "deeponet"), (22, 43, 61, 85, 141), (), 16
    ),
    "scattering": scattering(),
    "inverse-scattering": scattering(*INVERSE),
    "ecg": Case(
        "iae-ecg", (*CORE, "resnet", "unet", "deeponet"), (250, 500, 1000, 2000, 4000), (), 16
    ),
}


def main(names: list[str]) -> None:
    print(describe("banach", "jax"))
    for name in names:
        case = CASES[name]
        specs = {method: case.spec(method) for method in case.methods}
        methods = banach.compare(
            specs, OUT / name, minutes=MINUTES, seeds=SEEDS, resolutions=case.resolutions
        )
        head = table_head("Rank", "Method", "Parameters", "Inference, ms", *case.resolutions)
        print(f"\n{name}\n\n{head}")
        for rank, method in ranked(methods):
            run, errors = method.runs[0], " | ".join(map(as_percent, method.errors.T))
            cost = f"{run.parameters:,} | {1000 * run.inference_seconds:.2g}"
            print(f"| {rank} | `{method.name}` | {cost} | {errors} |", flush=True)
        for method in methods:
            for failure in method.failures.values():
                print(f"`{method.name}` failed: {failure}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
