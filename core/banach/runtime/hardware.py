"""The `hardware` section of a spec."""

from typing import Literal, final

from banach.settings import Positive, Settings, Size


@final
class Hardware(Settings):
    """Where, and in what precision, the operator runs."""

    platform: Literal["auto", "cpu", "gpu", "tpu"] = "auto"
    """The kind of device. `auto` takes an accelerator if JAX finds one."""
    devices: Size = 1
    """How many of each process's devices share a batch, or one sample if that is too large for a
    device. A CPU is split into that many, though as one device it already uses every core."""
    precision: Literal["float32", "float64", "tf32", "bfloat16"] = "float32"
    """The number format. Errors below about 1e-6 need `float64`. With `tf32` or `bfloat16`,
    training mixes the layers' channels in that format, and all else is `float32`, prediction
    included. Only a GPU has `tf32`, so elsewhere it is the same as `float32`."""
    memory_gib: Positive | None = None
    """The memory that training may use on each device. By default, all that it has."""

    @property
    def dtype(self) -> str:
        """The format of weights, inputs and outputs."""
        return "float64" if self.precision == "float64" else "float32"
