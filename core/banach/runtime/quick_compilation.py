"""For a process that compiles many programs, and runs each only briefly."""

import os
from importlib import metadata


def prefer_quick_compilation() -> None:
    """Have XLA compile about three times as fast. Call this before JAX computes anything."""
    flags = ["--xla_backend_optimization_level=0"]
    # XLA aborts on a flag that it does not know, so this one is kept to the release that has it.
    if metadata.version("jaxlib").startswith("0.10."):
        flags.append("--xla_cpu_use_fusion_emitters=false")
    os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")])
