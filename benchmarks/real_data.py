"""Public data sets, each from `init` to `predict` with no edit to the drafted spec.

    python benchmarks/real_data.py FOLDER [NAME...]

FOLDER holds the sets as their authors publish them, under the names in SETS.
"""

import sys
from pathlib import Path

from first_steps import banach
from machine import describe, table_head

OUT = Path("runs/real-data")
#: Files, input key and output key.
SETS = {
    "darcy": (["neuralop_darcy/darcy_train_16.pt"], "x", "y"),
    "burgers": (["neuralop_burgers/burgers_train_16.pt"], "x", "y"),
    "poisson-notch": (["poisson_notch/poisson_test_ls_0.5_5082.npz"], "X_test0", "y_test"),
    "pendulum": (
        ["matlab_pendulum/fno_data_64.mat"],
        "fno_data.f_samples",
        "fno_data.theta_samples",
    ),
    "helmholtz": (["greenlearning/helmholtz.mat"], "F", "U"),
    "ode-system": (["greenlearning/ODE_system.mat"], "F", "U"),
    "airfoil-pressure": (
        ["smithers_airfoil/params.npy", "smithers_airfoil/snapshots_p_airfoil.npy"],
        None,
        None,
    ),
    "airfoil-shear": (
        ["smithers_airfoil/params.npy", "smithers_airfoil/snapshots_wn_airfoil.npy"],
        None,
        None,
    ),
    "sea-temperature": (
        ["iris_climate/ostia_monthly.nc"],
        "surface_temperature",
        "surface_temperature",
    ),
    "weather": (
        [
            "canadian_weather/canadian_temperature_daily.csv",
            "canadian_weather/canadian_precipitation_monthly.csv",
        ],
        None,
        None,
    ),
}


def draft(folder: Path, name: str, spec: Path) -> list[Path]:
    """Write `init`'s spec for a set, and give the set's files."""
    files, *keys = SETS[name]
    paths = [folder / file for file in files]
    options = [
        f"--{side}={key}" for side, key in zip(("input", "output"), keys, strict=True) if key
    ]
    banach("init", *paths, *options, "--out", spec, "--overwrite")
    return paths


def run(folder: Path, name: str) -> str:
    spec, model = OUT / f"{name}.yaml", OUT / name
    paths = draft(folder, name, spec)
    banach("train", spec, "--out", model, "--overwrite")
    banach("predict", model, "--input", paths[0], "--out", model / "prediction.npy")
    errors, _ = banach("report", model)
    (method,) = (
        line.split()[1] for line in spec.read_text().splitlines() if line.startswith("approx")
    )
    figures = (f"{errors[key]:.2g}" for key in ("relative_l2", "linear_baseline", "mean_baseline"))
    return f"| {name} | `{method}` | {' | '.join(figures)} |"


if __name__ == "__main__":
    print(describe("banach", "jax"))
    print(table_head("Set", "Method", "Error", "Linear", "Mean"))
    for chosen in sys.argv[2:] or SETS:
        print(run(Path(sys.argv[1]), chosen), flush=True)
