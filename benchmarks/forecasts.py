"""Checks `study`'s forecast by training with four times the most samples that it saw.

python benchmarks/forecasts.py FOLDER
"""

import sys
from pathlib import Path

import banach
from machine import table_head

SAMPLES = (30, 60, 120, 240)
_DARCY = ["data.resolution=43", "encoder.width=12", "approximator.modes=8"]
_BURGERS = ["data.resolution=128", "encoder.width=16"]
#: With the specs' own epochs the steps grow with the samples. Without, they stay at 1500 or more.
CASES = [
    ("burgers", "30 epochs", []),
    ("burgers", "1500 steps", [*_BURGERS, "training.epochs=null"]),
    ("darcy", "20 epochs", _DARCY),
    ("darcy", "1500 steps", [*_DARCY, "training.epochs=null"]),
]

if __name__ == "__main__":
    print(table_head("Spec", "Length", "Swept errors", "Rate", "Forecast", "Measured", "Factor"))
    for spec, length, overrides in CASES:
        folder, overrides = Path(sys.argv[1], spec, length), [*overrides, "training.calibration=0"]
        found = banach.study(spec, {"data.samples": SAMPLES}, folder, overrides, seeds=1)
        far = [*overrides, f"data.samples={found.forecast.cost:.0f}"]
        banach.train(banach.load_spec(spec, far), folder / "far", resume=True)
        forecast, measured = found.forecast.error, banach.evaluate(folder / "far").relative_l2
        swept = ", ".join(f"{each.errors[0]:.2g}" for each in found.settings)
        factor = max(forecast.value / measured, measured / forecast.value)
        print(
            f"| `{spec}` | {length} | {swept} | {found.scaling.rate.value:.2f} | {forecast} "
            f"| {measured:.3g} | {factor:.2f} |",
            flush=True,
        )
