"""How the error falls with samples, by the inputs' dimension and by the encoder's size.

python benchmarks/sample_rates.py FOLDER
"""

import sys
from pathlib import Path

import banach
from machine import table_head

SAMPLES = (200, 800, 3200, 12800)

if __name__ == "__main__":
    print(table_head("d₀", "Sensors", "Estimate of d₀", "Errors", "Rate", "2 / (2 + d₀)"))
    for dimension in (2, 4, 8):
        for sensors in (32, 128):
            folder = Path(sys.argv[1], f"{dimension}-{sensors}")
            overrides = [
                f"data.inputs.dimension={dimension}",
                "data.resolution=128",
                f"encoder={{kind: sensors, points: {sensors}}}",
            ]
            found = banach.study("theory", {"data.samples": SAMPLES}, folder, overrides, seeds=2)
            assert not any(each.failures for each in found.settings), found.settings
            (largest,) = folder.glob(f"*-{SAMPLES[-1]}-*/seed-0")
            rate, errors = found.scaling.rate, [each.error for each in found.settings]
            print(
                f"| {dimension} | {sensors} | {banach.diagnose(largest).intrinsic_dimension:.1f} "
                f"| {errors[0]:.2g} to {errors[-1]:.2g} "
                f"| {2 * rate.value:.2f} ({2 * rate.low:.2f} to {2 * rate.high:.2f}) "
                f"| {2 / (2 + dimension):.2f} |",
                flush=True,
            )
