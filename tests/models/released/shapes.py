"""Saves one tiny model for each shape of data: `python shapes.py FOLDER`, for those that it lacks.

Beside each goes what that release gave for it: answers, scores and, if it has them, half-widths.
The folders that it has made must never change: every later release has to open them.
"""

import json
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

import banach

#: Where the data were when the models were trained.
DATA = Path("/tmp/data")
SQUARE = {"domain": {"x": [0, 1], "y": [0, 1]}}
RIDGE = {
    "encoder": {"kind": "pca", "components": 3},
    "approximator": "linear",
    "decoder": {"kind": "pca", "components": 3},
}
POINTWISE = {
    "encoder": {"kind": "lift", "width": 4},
    "approximator": {"kind": "transformer", "modes": 2, "layers": 1},
    "decoder": {"kind": "project", "hidden": 3},
    "training": {"epochs": 1, "optimizer": "adamw"},
}


def stored(key, **more):
    return {"file": "data.npz", "key": key, **more}


def on_points(points):
    sides = {"input": "a", "output": "u"}
    return {"kind": "files"} | {s: stored(k, points=stored(points)) for s, k in sides.items()}


SPECS = {
    "shared-cloud": {"input": SQUARE, **RIDGE, "data": on_points("shared")},
    "clouds": {"input": SQUARE, **POINTWISE, "data": on_points("own")},
    "masks": {
        "input": SQUARE | {"masked": True},
        **RIDGE,
        "data": {"kind": "files", "input": stored("sea_a"), "output": stored("sea_u")},
    },
    "scalars": {
        "input": {"domain": {}, "channels": ["load", "length", "width"]},
        "output": {"domain": {}},
        **RIDGE,
        "decoder": {"kind": "pca", "components": 1},
        "data": {"kind": "files", "input": {"file": "beams.csv"}, "output": {"file": "sag.csv"}},
    },
    "trajectories": {
        "input": {"domain": {"x": [0, 1]}, "periodic": True},
        **RIDGE,
        "data": {"kind": "trajectories", "states": stored("states")},
    },
}


def sequence(start, *shape):
    """Numbers that fill (0, 1) evenly, and are the same with every version of NumPy."""
    return (np.arange(start, start + np.prod(shape)) ** 2 * 7919 % 100003 / 100003).reshape(shape)


def arrays():
    weights, shared, own = sequence(50, 80, 3), sequence(400, 20, 2) ** 2, sequence(900, 80, 20, 2)
    x, y = shared.T
    a = weights[:, :1] + weights[:, 1:2] * x + weights[:, 2:] * y
    sea = a.reshape(80, 5, 4).copy()
    sea[:, 0, :2] = np.nan
    states = [a[:10, :8]]
    for _ in range(9):
        states.append((states[-1] + np.roll(states[-1], 1, axis=1)) / 2)
    return {
        "weights": weights,
        "shared": shared,
        "own": own**2,
        "a": a,
        "u": a * a,
        "sea_a": sea,
        "sea_u": sea * sea,
        "states": np.stack(states, axis=1),
    }


def write_data(folder):
    data = arrays()
    np.savez(folder / "data.npz", **data)
    beams = data["weights"]
    options = {"delimiter": ",", "comments": ""}
    np.savetxt(folder / "beams.csv", beams, header="load,length,width", **options)
    np.savetxt(folder / "sag.csv", beams[:, 0] * beams[:, 1] + 1, header="sag", **options)


def answer(name, model):
    data = arrays()
    if name == "shared-cloud":
        return model.predict(1.1 * data["a"][:2], input_points=data["shared"])
    if name == "clouds":
        return model.predict(1.1 * data["a"][:2], input_points=data["own"][2:4])
    if name == "masks":
        return model.predict(1.1 * data["sea_a"][:2])
    if name == "scalars":
        return model.predict(1.1 * data["weights"][:2])
    return model.predict(1.1 * data["states"][:2, 0], steps=3)


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    DATA.mkdir()
    os.chdir(DATA)
    write_data(DATA)
    for name, spec in SPECS.items():
        if not (out / name).exists():
            model = banach.train(spec, out / name)
            record = {
                "answer": answer(name, model).tolist(),
                "score": asdict(banach.evaluate(out / name)),
                "half_widths": model.interval(0.9).tolist(),
            }
            (out / f"{name}.json").write_text(json.dumps(record) + "\n")
    shutil.rmtree(DATA)
