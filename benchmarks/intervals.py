"""How often a 90% interval holds the whole true output, on 1000 fresh Burgers samples.

banach train burgers
python benchmarks/intervals.py runs/burgers
"""

import sys

import numpy as np

import banach

if __name__ == "__main__":
    model = banach.load(sys.argv[1])
    spec = banach.load_spec("burgers", ["data.test_samples=1000"])
    pairs = spec.data.test_pairs(spec.problem, None)
    inputs, outputs = pairs.inputs.values[:, 0], pairs.outputs.values[:, 0]
    (width,) = model.interval(0.9)
    covered = np.abs(model.predict(inputs) - outputs).max(axis=1) <= width
    flagged = model.is_unusual(inputs)
    print(f"±{width:.2g} covers {covered.mean():.1%}; {flagged.mean():.1%} are flagged")
