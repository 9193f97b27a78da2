"""The peers' standard recipes, each beside the Banach spec with the same data and architecture."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

#: Training inputs and outputs, then test inputs, each of shape (sample, channel, *grid).
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
#: The test predictions, and the seconds that training took.
Outcome = tuple[np.ndarray, float]


def peer_fno(dimension: int, width: int, modes: int, hidden: int):
    """neuraloperator's FNO with our layers: no channel MLPs. It then applies each GELU twice."""
    from neuralop.models import FNO

    return FNO(
        n_modes=(2 * modes,) * dimension,  # it counts both signs
        in_channels=1,
        out_channels=1,
        hidden_channels=width,
        n_layers=4,
        lifting_channel_ratio=0,  # one affine map
        projection_channel_ratio=hidden // width,
        use_channel_mlp=False,
    )


def train_fno(
    arrays: Arrays,
    share: float,
    *,
    width: int,
    modes: int,
    epochs: int,
    batch: int,
    rate: float,
    loss: str,
) -> Outcome:
    """AdamW, with the rate halved after each fifth of the run. Only `share` of it is run."""
    import neuralop
    import torch

    torch.manual_seed(0)
    inputs, outputs, tests = (torch.tensor(each, dtype=torch.float32) for each in arrays)
    dimension = inputs.ndim - 2
    inputs, tests = ((each - inputs.mean()) / inputs.std() for each in (inputs, tests))
    mean, deviation = outputs.mean(), outputs.std()
    model, distance = (
        peer_fno(dimension, width, modes, 2 * width),
        getattr(neuralop, loss)(dimension),
    )
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, epochs // 5, 0.5)
    started = time.perf_counter()
    for _ in range(round(share * epochs)):
        for chosen in torch.randperm(len(inputs)).split(batch):
            optimizer.zero_grad()
            distance(model(inputs[chosen]) * deviation + mean, outputs[chosen]).backward()
            optimizer.step()
        schedule.step()
    seconds = time.perf_counter() - started
    with torch.no_grad():
        return (model(tests) * deviation + mean).numpy(), seconds


def train_deeponet(arrays: Arrays, share: float, *, iterations: int = 50_000) -> Outcome:
    """Full-batch Adam with inverse-time decay, and a trunk that reads two harmonics."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde
    import torch

    deepxde.config.set_random_seed(0)
    inputs, outputs, tests = (each[:, 0].astype(np.float32) for each in arrays)
    inputs, tests = ((each - inputs.mean()) / inputs.std() for each in (inputs, tests))
    mean, deviation = outputs.mean(), outputs.std()
    points = np.linspace(0, 2 * np.pi, outputs.shape[1], endpoint=False, dtype=np.float32)[:, None]
    scaled = (outputs - mean) / deviation
    data = deepxde.data.TripleCartesianProd((inputs, points), scaled, (inputs, points), scaled)
    net = deepxde.nn.DeepONetCartesianProd(
        [inputs.shape[1], *[128] * 4], [4, *[128] * 3], "tanh", "Glorot normal"
    )
    net.apply_feature_transform(
        lambda x: torch.cat([wave(k * x) for k in (1, 2) for wave in (torch.cos, torch.sin)], 1)
    )
    model = deepxde.Model(data, net)
    model.compile("adam", lr=1e-3, decay=("inverse time", iterations // 5, 0.5), verbose=0)
    started = time.perf_counter()
    model.train(iterations=round(share * iterations), display_every=iterations, verbose=0)
    seconds = time.perf_counter() - started
    return model.predict((tests, points))[:, None] * deviation + mean, seconds


@dataclass(frozen=True)
class Race:
    peer: str
    train: Callable[[Arrays, float], Outcome]
    spec: str
    overrides: tuple[str, ...]


RACES = {
    # The recipe of Li et al. (2021).
    "FNO, Burgers": Race(
        "neuraloperator",
        partial(train_fno, width=64, modes=16, epochs=500, batch=20, rate=1e-3, loss="LpLoss"),
        "burgers",
        ("encoder.width=64", "decoder={kind: project, hidden: 128}"),
    ),
    # The sizes and training of neuraloperator's configuration for Darcy flow.
    "FNO, Darcy": Race(
        "neuraloperator",
        partial(train_fno, width=24, modes=8, epochs=300, batch=8, rate=5e-3, loss="H1Loss"),
        "darcy",
        (
            "data.resolution=16",
            "approximator={kind: fno, modes: 8, padding: 0}",
            "decoder={kind: project, hidden: 48}",
        ),
    ),
    # The network of Lu et al. (2022), for the 50,000 iterations of Lu et al. (2021).
    "DeepONet, Burgers": Race(
        "deepxde",
        train_deeponet,
        "deeponet",
        (
            "data={kind: burgers, resolution: 128}",
            "approximator={kind: mlp, activation: tanh}",
            "decoder={kind: trunk, terms: 128, width: 128, layers: 2, activation: tanh, waves: 1}",
        ),
    ),
}
