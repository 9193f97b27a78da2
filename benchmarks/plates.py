"""Plates with a hole, each on its own mesh: `init` with no edit, training, and finer meshes.

    python benchmarks/plates.py --plates 200 --minutes 10

The targets are 2% by area on fresh plates. With the hole or the whole mesh refined three times, the
error may grow by at most half, and the peak must be within 5%. The solved plates are kept in
--folder, and used again. So is a picture of the predictions on each kind of mesh.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

GENERATOR = runpy.run_path(str(Path(__file__).parents[1] / "docs/examples/holed_plates.py"))
MESHES = {"usual": {}, "hole-refined": {"hole": 3}, "all-refined": {"everywhere": 3}}


def banach(*arguments: object) -> None:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "banach", *map(str, arguments)], check=True)
    print(f"[{arguments[0]} took {time.perf_counter() - start:.0f} s]", flush=True)


def print_error_of_truth() -> None:
    """Compare the solver's stress on one plate with that from cells of half the size."""
    rng = np.random.default_rng(0)
    plate = GENERATOR["Plate"].random(rng)
    mesh = GENERATOR["graded_mesh"](plate, rng)
    used, finer = (GENERATOR["von_mises"](plate, *mesh, halvings) for halvings in (1, 2))
    by_node = np.linalg.norm(used - finer) / np.linalg.norm(finer)
    peak = abs(used.max() / finer.max() - 1)
    print(f"Halving the solver's cells moves the truth by {by_node:.2%}, its peak by {peak:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plates", type=int, default=200, help="the number of solved cases")
    parser.add_argument("--fresh", type=int, default=20, help="the number of plates to test on")
    parser.add_argument("--minutes", type=float, help="of training; by default, the draft's ten")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "banach-plates"))
    arguments = parser.parse_args()
    folder = arguments.folder
    cases, spec, model = (
        folder / f"cases-{arguments.plates}",
        folder / "spec.yaml",
        folder / "model",
    )
    GENERATOR["write_plates"](cases, arguments.plates, seed=0)
    print_error_of_truth()

    data = cases / "*.vtu", "--parameters", cases.with_suffix(".csv"), "--output", "von_mises"
    banach("init", *data, "--out", spec, "--overwrite")
    budget = ["--set", f"training.minutes={arguments.minutes}"] if arguments.minutes else []
    banach("train", spec, "--out", model, "--overwrite", *budget)

    lines = ["| Mesh | Error by area | Worst | Error of the peak | Worst |", "|---" * 5 + "|"]
    for name, fineness in MESHES.items():
        fresh = folder / f"{name}-{arguments.fresh}"
        GENERATOR["write_plates"](fresh, arguments.fresh, seed=1, **fineness)
        out = folder / f"predicted-{fresh.name}"
        given = "--input", fresh / "*.vtu", "--parameters", fresh.with_suffix(".csv")
        banach("predict", model, *given, "--out", out)
        by_area, peak = np.transpose([GENERATOR["errors_in"](file) for file in out.glob("*.vtu")])
        figures = by_area.mean(), by_area.max(), peak.mean(), peak.max()
        lines.append(f"| {name} | {' | '.join(f'{figure:.2%}' for figure in figures)} |")
        GENERATOR["draw"](sorted(out.glob("*.vtu"))[:2]).savefig(folder / f"{name}.png", dpi=80)
    print("\n".join(lines))


if __name__ == "__main__":
    main()
