"""What `banach tune` gains on a poorly set spec, and on the specs that `banach init` drafts.

    python benchmarks/tuning.py 10                           # Burgers' equation
    python benchmarks/tuning.py 3 --real FOLDER darcy weather   # sets of `real_data.py`

Each spec is then trained as `banach train` would, and scored on its test set.
"""

import argparse
from pathlib import Path

from first_steps import banach
from machine import describe, table_head
from real_data import draft

OUT = Path("runs/tuning")
POORLY_SET = """\
input: {domain: {x: [0, 2*pi]}, periodic: true}
encoder: {kind: lift, width: 8}
approximator: {kind: fno, modes: 3}
decoder: project
data: burgers
training: {learning_rate: 1e-4}
"""


def row(spec: Path, minutes: float) -> str:
    best = spec.with_name(f"{spec.stem}-tuned.yaml")
    search, _ = banach("tune", spec, "--minutes", minutes, "--out", best)
    before, after = (
        banach("train", each, "--out", each.with_suffix(""), "--overwrite")[0]["relative_l2"]
        for each in (spec, best)
    )
    figures = f"{before:.3g} | {after:.3g} | {after / before:.2g}"
    return f"| {spec.stem} | {len(search['trials'])} | {figures} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--real", nargs="+", metavar=("FOLDER", "NAME"))
    options = parser.parse_args()
    OUT.mkdir(parents=True, exist_ok=True)
    print(describe("banach", "jax", "optuna"))
    print(table_head("Spec", "Trials", "Test error", "After tuning", "Ratio"))
    if options.real:
        folder, *names = options.real
        for name in names:
            draft(Path(folder), name, OUT / f"{name}.yaml")
            print(row(OUT / f"{name}.yaml", options.minutes), flush=True)
    else:
        (OUT / "burgers.yaml").write_text(POORLY_SET)
        print(row(OUT / "burgers.yaml", options.minutes))
