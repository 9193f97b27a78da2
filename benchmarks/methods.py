"""Every architecture on the benchmark problems, through `banach.compare`.

    python benchmarks/methods.py                  # all, with three seeds: about ten hours
    python benchmarks/methods.py darcy ecg --seeds 1 --only fno unet

Runs are kept in runs/methods, so an interrupted benchmark continues where it stopped.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import banach
from banach.tools.experiments.comparison import ranked
from iae_net import INVERSE, as_percent
from machine import describe, table_head

CORE = ("iae", "fno", "galerkin-transformer")
RIVALS = ("fno", "galerkin-transformer", "resnet", "deeponet")
PUBLISHED = ("iae", "fourier-transformer", *RIVALS)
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
        """The method's stages and training on this problem. The problem's own spec stays whole."""
        problem = banach.load_spec(self.problem, ["data.test_samples=100", *self.overrides])
        if method == self.problem:
            return problem
        stages = banach.load_spec(method)
        resolved = stages.model_dump(mode="json") | problem.model_dump(
            mode="json", include={"input", "output", "data"}
        )
        widths = [f"encoder.width={self.width}"] if stages.encoder.kind == "lift" else []
        return banach.load_spec(resolved, widths)


def shocks(viscosity: str, methods: tuple[str, ...]) -> Case:
    resolutions = (128, 256, 384, 700, 1024)
    return Case("burgers-shocks", methods, resolutions, (f"data.viscosity={viscosity}",), 16)


def scattering(*overrides: str) -> Case:
    methods = ("iae-scattering", *RIVALS)
    return Case("iae-scattering", methods, (20, 27, 41, 54, 81), overrides, 16)


CASES = {
    "burgers": Case("burgers", (*PUBLISHED, *NEWER, *OTHERS), (128, 256, 384, 700, 2048)),
    "viscosity-1e-1": shocks("1e-1", CORE),
    "viscosity-1e-2": shocks("1e-2", CORE),
    "viscosity-1e-3": shocks("1e-3", CORE),
    "viscosity-1e-4": shocks("1e-4", PUBLISHED),
    "darcy": Case("iae-darcy", ("iae-darcy", *RIVALS, *NEWER), (22, 43, 61, 85, 141), (), 16),
    "scattering": scattering(),
    "inverse-scattering": scattering(*INVERSE),
    "ecg": Case("iae-ecg", ("iae-ecg", "unet", *RIVALS), (250, 500, 1000, 2000, 4000), (), 16),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--minutes", type=float, default=3, help="each run's time budget")
    parser.add_argument("--seeds", type=int, default=3, help="ranks need two or more")
    parser.add_argument("--only", nargs="*", help="the methods to run")
    parser.add_argument("--out", type=Path, default=Path("runs/methods"))
    options = parser.parse_args()
    print(describe("banach", "jax"))
    for name in options.cases:
        case = CASES[name]
        chosen = [each for each in case.methods if not options.only or each in options.only]
        methods = banach.compare(
            {method: case.spec(method) for method in chosen},
            options.out / name,
            minutes=options.minutes,
            seeds=options.seeds,
            resolutions=case.resolutions,
        )
        head = table_head("Rank", "Method", "Parameters", "Inference, ms", *case.resolutions)
        print(f"\n{name}\n\n{head}")
        for rank, method in ranked(methods):
            run, errors = method.runs[0], " | ".join(map(as_percent, method.errors.T))
            cost = f"{run.parameters:,} | {1000 * run.inference_seconds:.2g}"
            print(f"| {rank or ''} | `{method.name}` | {cost} | {errors} |", flush=True)
        for method in methods:
            for failure in method.failures.values():
                print(f"`{method.name}` failed: {failure}")


if __name__ == "__main__":
    main()
