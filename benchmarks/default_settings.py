"""Each method at its defaults on Burgers' equation: trained at 256 points, tested at others.

python benchmarks/default_settings.py [SPEC...]
"""

import sys
import time
from pathlib import Path

import banach
from machine import describe, table_head

METHODS = ("iae", "galerkin-transformer", "unet", "pca-net", "deeponet", "nomad", "integral")
RESOLUTIONS = (256, 384, 700, 2048)

if __name__ == "__main__":
    print(describe("banach", "jax"))
    print(table_head("Spec", "Seconds", *RESOLUTIONS))
    for name in sys.argv[1:] or METHODS:
        started, folder = time.perf_counter(), Path("runs/defaults", name)
        banach.train(name, folder, overwrite=True)
        seconds = time.perf_counter() - started
        errors = (f"{banach.evaluate(folder, resolution=n).relative_l2:.3g}" for n in RESOLUTIONS)
        print(f"| `{name}` | {seconds:.0f} | {' | '.join(errors)} |", flush=True)
