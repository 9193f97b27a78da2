"""The first things that a user does, each timed as a whole command with an empty cache.

    python benchmarks/first_steps.py [FOLDER]

FOLDER holds neuraloperator's small Darcy set as darcy_train_16.npz, darcy_test_16.npz and
darcy_test_32.npz, with the keys x and y.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from machine import describe


def banach(*arguments: object) -> tuple[Any, float]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "banach", *map(str, arguments), "--json"]
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    result = json.loads(
        subprocess.run(command, env=cold, stdout=subprocess.PIPE, check=True).stdout
    )
    return result, time.perf_counter() - started


def burgers(work: Path) -> None:
    print(f"validate: {banach('validate', 'burgers')[1]:.2f} s")
    print(f"train burgers: {banach('train', 'burgers', '--out', work / 'burgers')[1]:.0f} s")
    scores, _ = banach(
        "evaluate", work / "burgers", *(f"--resolution={n}" for n in (256, 333, 2048))
    )
    for score in scores["by_resolution"]:
        print(f"  at {score['resolution'][0]} points: {score['relative_l2']:.3g}")


def small_darcy(work: Path, folder: Path) -> None:
    def files(name: str) -> dict[str, Any]:
        path = str(folder.resolve() / f"darcy_{name}.npz")
        return {"input": {"file": path, "key": "x"}, "output": {"file": path, "key": "y"}}

    data = {"kind": "files", **files("train_16"), "test": files("test_16")}
    spec = {
        "input": {"domain": {"x": [0, 1], "y": [0, 1]}, "grid": "left"},
        "encoder": "lift",
        "approximator": "fno",
        "decoder": "project",
        "data": data | {"symmetries": ["transpose"]},
    }
    (work / "darcy.json").write_text(json.dumps(spec))
    coarse, seconds = banach("train", work / "darcy.json", "--out", work / "darcy")
    fine, _ = banach("evaluate", work / "darcy", f"--set=data.test={json.dumps(files('test_32'))}")
    print(f"train the small Darcy set: {seconds:.0f} s")
    print(f"  at 16²: {coarse['relative_l2']:.3g}\n  at 32²: {fine['relative_l2']:.3g}")


if __name__ == "__main__":
    print(describe("banach", "jax"))
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["BANACH_CACHE"] = temporary
        burgers(Path(temporary))
        for argument in sys.argv[1:2]:
            small_darcy(Path(temporary), Path(argument))
