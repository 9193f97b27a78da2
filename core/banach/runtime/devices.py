"""Runs JAX on a spec's hardware target."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import jax

from banach.errors import BanachError
from banach.runtime.hardware import Hardware


def find_devices(hardware: Hardware) -> list[Any]:
    """This process's devices that the target asks for. Raises a `BanachError` if it has too few."""
    if hardware.devices > max(jax.config.values["jax_num_cpu_devices"], 1):
        with suppress(RuntimeError):  # JAX fixes their number when it starts
            jax.config.update("jax_num_cpu_devices", hardware.devices)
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
        hint = f"use --set hardware.devices={len(found)}"
        if found[0].platform == "cpu":
            hint += f", or set JAX_NUM_CPU_DEVICES={hardware.devices} before JAX starts"
        raise BanachError(
            f"expected {hardware.devices} {found[0].platform} devices, found {len(found)}",
            hint=hint,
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
