"""Runs an exported model without Banach: `python run_stablehlo.py MODEL.mlirbc IN.npy OUT.npy`."""

import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend import backend
from jax.extend.mlir import passmanager
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters.mlir import make_ir_context


def run(file, inputs):
    # XLA compiles for one size of batch, so that size is written into the program first.
    tensor = "x".join([*map(str, inputs.shape), f"f{8 * inputs.itemsize}"])
    passes = (
        f"stablehlo-refine-arguments{{types='tensor<{tensor}>'}},stablehlo-refine-shapes,"
        "func.func(stablehlo-canonicalize-dynamism,stablehlo-check-shape-assertions)"
    )
    stablehlo.register_stablehlo_passes()
    with make_ir_context() as context:
        module = stablehlo.deserialize_portable_artifact(context, Path(file).read_bytes())
        passmanager.PassManager.parse(f"builtin.module({passes})").run(module.operation)
        text = str(module)
    client = backend.get_backend()
    program = client.compile_and_load(text, client.devices()[:1], backend.get_compile_options(1, 1))
    with jax.enable_x64(True):
        return np.asarray(program.execute([jax.device_put(inputs)])[0])


if __name__ == "__main__":
    np.save(sys.argv[3], run(sys.argv[1], np.load(sys.argv[2])))
    assert "banach" not in sys.modules
