"""Whole epochs beside a peer's, with the same architecture, batch, loss and optimiser."""

import os
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np

from machine import alone, table_head
from peer_recipes import RACES, peer_fno, train_deeponet

BATCH, HIDDEN = 20, 64
#: By device. The first epoch is not timed.
PAIRS, EPOCHS = {"cpu": 60, "gpu": 400}, {"cpu": 3, "gpu": 11}
DEEPONET_STEPS = 500
#: Stops glibc from handing large blocks back to the system, and faulting them in again.
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "20000000000"}


@dataclass(frozen=True)
class Case:
    """An FNO of four layers, the devices that it is timed on, and whether it only predicts."""

    shape: tuple[int, ...]
    width: int
    modes: int
    devices: tuple[str, ...] = ("cpu", "gpu")
    predicts: bool = False

    def fields(self, device: str) -> np.ndarray:
        shape = (2, PAIRS[device], *self.shape)
        return np.random.default_rng(0).standard_normal(shape, np.float32)


CASES = {
    "1024": Case((1024,), 64, 16),
    "64x64": Case((64, 64), 32, 12),
    "128x128": Case((128, 128), 32, 12, ("cpu",)),
    "256x256": Case((256, 256), 32, 12, ("gpu",)),
    "32x32x32": Case((32, 32, 32), 16, 6, ("cpu",)),
    "64x64x64": Case((64, 64, 64), 16, 6, ("gpu",)),
    "4096-many-modes": Case((4096,), 64, 512),
    "128x128-many-modes": Case((128, 128), 32, 48),
    "64x64-prediction": Case((64, 64), 32, 12, predicts=True),
}


class Timing(NamedTuple):
    """The seconds of an epoch, and the memory that was added since before the model was built."""

    seconds: float
    added_bytes: int


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def epoch_seconds(epoch: Callable[[], object], device: str) -> float:
    epoch()
    started = time.perf_counter()
    for _ in range(EPOCHS[device] - 1):
        epoch()
    return (time.perf_counter() - started) / (EPOCHS[device] - 1)


def train_banach(spec, epochs: int, overrides: list[str], data=None):
    """The model, and the seconds of each epoch after the first, by the wall clock."""
    import banach

    marks = []

    class Clock(banach.Callback):
        def on_progress(self, phase: str, done: float, loss: float) -> None:
            if round(done * epochs, 6) >= 1:
                marks.append((time.perf_counter(), done * epochs))

    plain = ["optimizer=adamw", "validation=0", "calibration=0", "augment=false"]
    overrides = [*overrides, *(f"training.{each}" for each in (f"epochs={epochs}", *plain))]
    model = banach.train(spec, data=data, overrides=overrides, observers=[Clock()], quiet=True)
    seconds, timed_epochs = np.subtract(marks[-1], marks[0])
    return model, seconds / timed_epochs


def time_banach(case: Case, device: str) -> Timing:
    import jax

    import banach.training.run  # noqa: F401  (imports count for neither side's memory)

    inputs, outputs = case.fields(device)
    spec = {
        "input": {"domain": dict.fromkeys("xyz"[: len(case.shape)], (0, 1)), "grid": "left"},
        "encoder": {"kind": "lift", "width": case.width},
        "approximator": {"kind": "fno", "modes": case.modes, "padding": 0},
        "decoder": {"kind": "project", "hidden": HIDDEN},
        "data": {"test": 0},
        "hardware": {"platform": device},
        "training": {"batch_size": BATCH},
    }
    hardware, before = jax.devices(device)[0], peak_bytes()
    model, seconds = train_banach(spec, EPOCHS[device], [], (inputs, outputs))
    if case.predicts:
        seconds = epoch_seconds(partial(model.predict, inputs), device)
    if device == "gpu":
        return Timing(seconds, hardware.memory_stats()["peak_bytes_in_use"])
    return Timing(seconds, peak_bytes() - before)


def _activating_once(blocks, values, index, output_shape=None):
    """The peer's own parts. Its own layer would spend time on a second GELU that ours lacks."""
    values = blocks.convs[index](values) + blocks.fno_skips[index](values)
    return blocks.non_linearity(values) if index < blocks.n_layers - 1 else values


def _as_cuda_graph(step, *examples):
    """`step`, recorded once and then replayed on copies of its arguments."""
    import torch

    held, graph = [each.clone() for each in examples], torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step(*held)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        result = step(*held)

    def replay(*arguments):
        for target, argument in zip(held, arguments, strict=True):
            target.copy_(argument)
        graph.replay()
        return result

    return replay


def time_peer(case: Case, device: str, mode: str) -> Timing:
    import torch
    from neuralop import LpLoss

    place = {"cpu": "cpu", "gpu": "cuda"}[device]
    inputs, outputs = torch.from_numpy(case.fields(device))[:, :, None].to(place)
    before = peak_bytes()
    model = peer_fno(len(case.shape), case.width, case.modes, HIDDEN).to(place)
    model.fno_blocks.forward = partial(_activating_once, model.fno_blocks)
    optimizer = torch.optim.AdamW(model.parameters(), capturable=mode == "CUDA graphs")
    relative_l2 = LpLoss(d=len(case.shape))
    model = torch.compile(model) if mode == "torch.compile" else model

    def step(given, wanted):
        if case.predicts:
            with torch.no_grad():
                return model(given)
        optimizer.zero_grad()
        loss = relative_l2(model(given), wanted)
        loss.backward()
        optimizer.step()
        return loss.detach()

    run = _as_cuda_graph(step, inputs[:BATCH], outputs[:BATCH]) if mode == "CUDA graphs" else step

    def epoch() -> None:
        batches = torch.randperm(len(inputs), device=place).split(BATCH)
        torch.stack([run(inputs[rows], outputs[rows]).clone() for rows in batches]).cpu()

    seconds = epoch_seconds(epoch, device)
    if device == "gpu":
        return Timing(seconds, torch.cuda.max_memory_allocated())
    return Timing(seconds, peak_bytes() - before)


def time_our_deeponet(device: str) -> float:
    race = RACES["DeepONet, Burgers"]
    overrides = [*race.overrides, "training.batch_size=1000", f"hardware.platform={device}"]
    return train_banach(race.spec, DEEPONET_STEPS, overrides)[1]


def time_peer_deeponet() -> float:
    arrays = np.random.default_rng(0).standard_normal((3, 1000, 1, 128))
    train_deeponet(arrays, 1, iterations=10)
    return train_deeponet(arrays, 1, iterations=DEEPONET_STEPS)[1] / DEEPONET_STEPS


def fno_row(case: Case, device: str, modes: list[str]) -> list[str]:
    ours = alone(time_banach, case, device)
    theirs = [alone(time_peer, case, device, mode) for mode in modes]
    steps = PAIRS[device] / BATCH
    memory = (ours.added_bytes, min(each.added_bytes for each in theirs))
    return [
        f"{1000 * ours.seconds / steps:.4g}",
        *(f"{1000 * t.seconds / steps:.4g} ({t.seconds / ours.seconds:.1f}×)" for t in theirs),
        "" if case.predicts else ", ".join(f"{each / 1e6:.0f}" for each in memory),
    ]


def deeponet_row(device: str, modes: list[str]) -> list[str]:
    ours, theirs = alone(time_our_deeponet, device), alone(time_peer_deeponet)
    return [f"{1000 * ours:.3g}", f"{1000 * theirs:.3g} ({theirs / ours:.1f}×)", *[""] * len(modes)]


def report(names: list[str] | None, device: str) -> None:
    """Print the milliseconds of a step, as the mean over whole epochs. None is every case."""
    modes = ["eager", "torch.compile", *["CUDA graphs"] * (device == "gpu")]
    if names is None:
        names = [*(name for name, case in CASES.items() if device in case.devices), "deeponet"]
    print(table_head("Case", "Banach", *modes, "Added memory, MB"))
    settings = TUNED_ALLOCATOR | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    if device == "cpu":
        settings["CUDA_VISIBLE_DEVICES"] = ""  # DeepXDE takes any GPU that it finds
    with tempfile.TemporaryDirectory() as folder:
        settings["TORCHINDUCTOR_CACHE_DIR"] = folder
        with mock.patch.dict(os.environ, settings):
            for name in names:
                row = deeponet_row if name == "deeponet" else partial(fno_row, CASES[name])
                print(f"| {name} | {' | '.join(row(device, modes))} |", flush=True)
