"""One run of an experiment, which a repeat reuses and whose failure loses no other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax

from banach.errors import BanachError
from banach.model.datasets import splits_of
from banach.model.manifest import MANIFEST
from banach.model.model import Model, load
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.training.run import train


def trained_in(folder: Path, spec: Spec) -> Model:
    is_reused = (folder / MANIFEST).exists()
    train(spec, folder, resume=True)
    platform = f"hardware.platform={spec.hardware.platform}"
    model = load(folder, [platform], registry=spec.registry)
    if is_reused:
        with running_on(spec.hardware):
            splits_of(model.metadata)
    return model


@contextmanager
def recording_failure(failures: dict[int, str], seed: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # even a plugin's fault
        known = isinstance(error, BanachError)
        failures[seed] = str(error) if known else f"{type(error).__name__}: {error}"
    jax.clear_caches()  # each run's programs would otherwise stay in memory
