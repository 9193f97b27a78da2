"""Learn a curve from a table of parameters, with pandas in and out.

It writes its picture in the working folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import banach

TIMES = np.linspace(0, 2, 81)


def random_designs(count, prefix, seed):
    """A table with a row for each design of a mass on a damped spring."""
    rng = np.random.default_rng(seed)
    columns = {
        "mass": rng.uniform(1, 2, count),
        "stiffness": rng.uniform(40, 100, count),
        "damping": rng.uniform(1, 5, count),
    }
    names = pd.Index([f"{prefix}{number:03}" for number in range(count)], name="design")
    return pd.DataFrame(columns, index=names)


def release(designs):
    """Each design's position after it is let go at 1. A column's header is its time."""
    decay = (designs.damping / (2 * designs.mass)).to_numpy()[:, None]
    frequency = np.sqrt((designs.stiffness / designs.mass).to_numpy()[:, None] - decay**2)
    swing = np.cos(frequency * TIMES) + decay / frequency * np.sin(frequency * TIMES)
    return pd.DataFrame(np.exp(-decay * TIMES) * swing, index=designs.index, columns=TIMES)


designs = random_designs(300, "old", seed=0)
curves = release(designs).sample(frac=1, random_state=0)  # the rows are in another order

spec = {
    "input": {"domain": {}, "channels": ["mass", "stiffness", "damping"]},
    "output": {"domain": {"t": [0, 2]}},
    "encoder": {"kind": "pca", "components": 3},
    "approximator": "kernel",
    "decoder": {"kind": "pca", "components": 16},
}
model = banach.train(spec, data=(designs, curves))
print(f"Test error: {model.evaluate().relative_l2:.1e}")

new = random_designs(3, "new", seed=1)
predicted = model.predict(new[["damping", "mass", "stiffness"]])  # the columns in another order

truth = release(new)
error = np.abs(predicted.to_numpy() - truth.to_numpy()).max()
print(f"Largest error on the new designs: {error:.1e}")

figure, axis = plt.subplots(figsize=(7, 3.2), layout="constrained")
for name, design in new.iterrows():
    label = ", ".join(f"{column} {value:.3g}" for column, value in design.items())
    (line,) = axis.plot(TIMES, predicted.loc[name], label=label)
    axis.plot(TIMES[::2], truth.loc[name].iloc[::2], ".", color=line.get_color())
axis.set(xlabel="t", ylabel="position", title="Predicted (lines) and true (dots)")
axis.legend(fontsize="small")
figure.savefig("parameter-table.png", dpi=80)
