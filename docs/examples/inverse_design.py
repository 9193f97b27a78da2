"""Design a rod's conductivity for a wanted temperature, by gradient descent through a model.

It writes its picture in the working folder.
"""

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import optax
from scipy.integrate import cumulative_trapezoid

import banach

x = np.linspace(0, 1, 65)
MODES = np.cos(np.pi * np.outer(np.arange(5), x)) / np.arange(1, 6)[:, None]


def conductivity_of(design):
    """A smooth, positive conductivity from five numbers between −1 and 1."""
    return jnp.exp(design @ MODES)


def solve(conductivity):
    """The true solver: −(k u′)′ = 1, with u = 0 at both ends."""
    resistance = cumulative_trapezoid(1 / conductivity, x, initial=0)
    moment = cumulative_trapezoid(x / conductivity, x, initial=0)
    return resistance * moment[..., -1:] / resistance[..., -1:] - moment


designs = np.random.default_rng(0).uniform(-1, 1, (600, 5))
conductivities = np.asarray(conductivity_of(designs))
spec = {
    "input": {"domain": {"x": [0, 1]}},
    "encoder": {"kind": "pca", "components": 12},
    "approximator": "kernel",
    "decoder": {"kind": "pca", "components": 12},
}
model = banach.train(spec, data=(conductivities, solve(conductivities)))

# The wanted temperature has its peak left of the middle.
target = 0.125 * 4 * x * (1 - x) * np.exp(-0.6 * (x - 0.5))


def mismatch(design):
    temperature = model(conductivity_of(design))
    return jnp.sum((temperature - target) ** 2) / np.sum(target**2)


optimizer = optax.adam(optax.cosine_decay_schedule(0.05, 500))


@jax.jit
def step(design, state):
    loss, gradient = jax.value_and_grad(mismatch)(design)
    updates, state = optimizer.update(gradient, state)
    return jnp.clip(design + updates, -1, 1), state, loss  # stay among the training designs


design = jnp.zeros(5)
state = optimizer.init(design)
losses = []
for _ in range(500):
    design, state, loss = step(design, state)
    losses.append(float(loss))

conductivity = np.asarray(conductivity_of(design))
reached = solve(conductivity)
error = np.linalg.norm(reached - target) / np.linalg.norm(target)
print(f"Distance from the target, by the model: {losses[-1] ** 0.5:.2%}")
print(f"Distance from the target, by the true solver: {error:.2%}")
print(f"Unlike the training inputs: {model.is_unusual(conductivity).any()}")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
left.semilogy(np.sqrt(losses))
left.set(xlabel="step", title="Relative distance from the target")
middle.plot(x, np.ones_like(x), ":", color="gray", label="start")
middle.plot(x, conductivity, label="design")
middle.set(xlabel="x", title="Conductivity")
middle.legend()
right.plot(x, solve(np.ones_like(x)), ":", color="gray", label="start")
right.plot(x, reached, label="design, by the true solver")
right.plot(x[::2], target[::2], "k.", label="target")
right.set(xlabel="x", title="Temperature")
right.legend()
figure.savefig("inverse-design.png", dpi=80)
