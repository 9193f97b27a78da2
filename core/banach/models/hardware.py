"""Runs JAX on a spec's hardware target."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax

from banach.errors import BanachError
from banach.spec.sections import Hardware


def find_devices(hardware: Hardware) -> list[Any]:
    try:
        found = jax.local_devices(
            backend=None if hardware.platform == "auto" else hardware.platform
        )
    except RuntimeError:
        raise BanachError(
            f"no {hardware.platform} device is present; JAX finds only {jax.default_backend()}",
            hint="install the build of JAX for that device, or use --set hardware.platform=auto",
            key=("hardware", "platform"),
        ) from None
    if len(found) < hardware.devices:
        split = f", or split the CPU with JAX_NUM_CPU_DEVICES={hardware.devices}"
        raise BanachError(
            f"expected {hardware.devices} {found[0].platform} devices, found {len(found)}",
            hint=f"use --set hardware.devices={len(found)}{split * (found[0].platform == 'cpu')}",
            key=("hardware", "devices"),
        )
    return list(found[: hardware.devices])


@contextmanager
def running_on(hardware: Hardware) -> Iterator[None]:
    """Inside, new arrays have the target's precision and sit on its first device."""
    with (
        jax.default_device(find_devices(hardware)[0]),
        jax.enable_x64(hardware.precision == "float64"),
        # A GPU would otherwise round the factors of each product to 10 bits.
        jax.default_matmul_precision("highest"),
    ):
        yield


def current_device() -> Any:
    return jax.default_device.value or jax.local_devices()[0]
