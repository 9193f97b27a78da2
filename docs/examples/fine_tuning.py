"""Fine-tune a model of Burgers' equation on 30 pairs at another viscosity.

It writes its picture in the working folder.
"""

import matplotlib.pyplot as plt

import banach

spec = {
    "input": {"domain": {"x": [0, "2*pi"]}, "periodic": True},
    "encoder": {"kind": "pca", "components": 12},
    "approximator": {"kind": "mlp", "width": 64, "layers": 2},
    "decoder": {"kind": "pca", "components": 12},
    "data": {"kind": "burgers", "viscosity": 0.4, "samples": 600, "resolution": 64},
    "training": {"optimizer": "adamw", "epochs": 200, "augment": False, "calibration": 0},
}
parent = banach.train(spec)

# Another seed, so that the parent has seen none of these inputs.
few = ["data.viscosity=0.3", "data.samples=30", "data.seed=1", "training.validation=0.2"]
tuned = banach.train(spec, overrides=few, start=parent)
alone = banach.train(spec, overrides=few)

errors = {}
figure, axis = plt.subplots(figsize=(6, 3.2), layout="constrained")
for name, model in {"from nothing": alone, "fine-tuned": tuned}.items():
    errors[name] = model.evaluate().relative_l2
    print(f"Test error, {name}: {errors[name]:.2g}")
    epochs = [each.epoch for each in model.history]
    axis.semilogy(epochs, [each.validation_error for each in model.history], label=name)
axis.set(xlabel="epoch", ylabel="validation error", title="30 pairs at a new viscosity")
axis.legend()
figure.savefig("fine-tuning.png", dpi=80)
