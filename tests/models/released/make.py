"""Saves one tiny model for each family of stages: `python make.py FOLDER`, for those that it lacks.

The folders that it has made must never change: every later release has to open them.
"""

import sys
from pathlib import Path

import numpy as np

import banach

LIFT, PROJECT = "encoder={kind: lift, width: 3}", "decoder={kind: project, hidden: 3}"
MLP = "approximator={kind: mlp, width: 3, layers: 1}"
PCA = [f"{role}={{kind: pca, components: 3}}" for role in ("encoder", "decoder")]
MODELS = {
    "fno": [LIFT, "approximator={kind: fno, modes: 2, layers: 2}", PROJECT],
    "ffno": [LIFT, "approximator={kind: ffno, modes: 2, layers: 1}", "decoder=mls"],
    "iae": [LIFT, "approximator={kind: iae, modes: 2, blocks: 1, nodes: 3}", PROJECT],
    "transformer": [LIFT, "approximator={kind: transformer, modes: 2, layers: 1}", PROJECT],
    "unet": [LIFT, "approximator={kind: unet, levels: 1}", PROJECT],
    "resnet": [LIFT, "approximator={kind: resnet, blocks: 2}", PROJECT],
    "born": [LIFT, "approximator={kind: born, modes: 3, layers: 1, potentials: 1}", PROJECT],
    "slice-attention": [LIFT, "approximator={kind: slice-attention, heads: 1, layers: 1}", PROJECT],
    "bounded-relu": [*PCA, "approximator={kind: bounded-relu, width_factor: 5}"],
    "multi-index": [*PCA, "approximator={kind: multi-index, indices: 2, width: 3}"],
    "deeponet": [
        "encoder={kind: sensors, points: 4}",
        MLP,
        "decoder={kind: trunk, width: 3, terms: 3}",
    ],
    "nomad": [
        "encoder={kind: fourier, terms: 3}",
        MLP,
        "decoder={kind: nomad, width: 3, latent: 3}",
    ],
    "integral": [
        f"{role}={{kind: integral, width: 3, nodes: 3}}" for role in ("encoder", "decoder")
    ]
    + [MLP],
    "kernel": [
        "encoder={kind: pca, components: 3}",
        "approximator=kernel",
        "decoder={kind: legendre, terms: 3}",
    ],
    "linear": [
        "encoder={kind: interpolation, terms: 3}",
        "approximator=linear",
        "decoder={kind: pca, components: 3}",
    ],
    "hj-net": [
        "data={kind: hamilton-jacobi, hamiltonian: pendulum, time: 0.1}",
        "encoder={kind: characteristics, points: 16}",
        "approximator={kind: learned-flow, width: 3, layers: 1}",
        "decoder=mls",
        "training.objective={kind: flow, samples: 16, lbfgs_steps: 0}",
    ],
}
SMALL = ["data.samples=8", "data.resolution=16", "training.epochs=1", "training.calibration=0"]
INPUT = 0.3 * np.sin(2 * np.pi * np.arange(19) / 19 + 1)

if __name__ == "__main__":
    for name, stages in MODELS.items():
        spec = banach.load_spec("fno", ["training.optimizer=adamw", *stages, *SMALL])
        folder = Path(sys.argv[1], name)
        if not folder.exists():
            np.savetxt(folder.with_suffix(".txt"), banach.train(spec, folder).predict(INPUT))
