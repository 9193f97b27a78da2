from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax

import banach
from banach.components import Draw
from banach.training.executors.base import Dispatch
from banach.training.executors.on_device import OnDevice
from banach.training.executors.plans import Plan
from banach.training.executors.step import Step
from banach.training.executors.step_by_step import StepByStep
from banach.training.executors.workload import Workload
from banach.training.preparation import phases_of, prepare
from banach_plugins.training.optimizers.settings import Soap
from support import TINY_MLP, write_problem


def plain_soap(weight, gradients, rotated_axes, *, rate, decay, refresh):
    """SOAP for one weight, as in the paper: the momentum is kept in the weight's own basis."""

    def turned(array, bases, inverse=False):
        for axis, basis in bases.items():
            matrix = basis if inverse else basis.T
            array = np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)
        return array

    covariances, bases = dict.fromkeys(rotated_axes, 0), {}
    momentum = square = 0
    for step, gradient in enumerate(gradients, 1):
        for axis in rotated_axes if (step - 1) % refresh == 0 else ():
            others = [other for other in range(gradient.ndim) if other != axis]
            product = np.tensordot(gradient, gradient, (others, others))
            covariances[axis] = 0.9 * covariances[axis] + product
            bases[axis] = np.linalg.eigh(covariances[axis])[1]
        momentum = 0.95 * momentum + 0.05 * gradient
        square = 0.99 * square + 0.01 * turned(gradient, bases) ** 2
        mean = turned(momentum, bases) / (1 - 0.95**step)
        adam = mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        weight = weight - rate * (turned(adam, bases, inverse=True) + decay * weight)
    return weight


def test_soap_follows_a_plain_reference(float64):
    # By shape, the axes that are rotated. Two weights share a shape, and so are stacked.
    cases = [((4, 4), (0, 1)), ((4, 4), (0, 1)), ((3, 2, 4), (0, 1, 2)), ((3, 9), (0,)), ((5,), ())]
    rng = np.random.default_rng(0)
    start = [rng.standard_normal(shape) for shape, _ in cases]
    gradients = [rng.standard_normal((12, *shape)) for shape, _ in cases]
    optimizer = Soap(weight_decay=0.1, refresh=5, longest_axis=8).build(0.02)
    weights, state, update = start, optimizer.init(start), jax.jit(optimizer.update)
    for step in range(12):
        with jax.numpy_dtype_promotion("standard"):
            changes, state = update([each[step] for each in gradients], state, weights)
        weights = optax.apply_updates(weights, changes)
    for found, first, steps, (_, axes) in zip(weights, start, gradients, cases, strict=True):
        expected = plain_soap(first, steps, axes, rate=0.02, decay=0.1, refresh=5)
        np.testing.assert_allclose(found, expected, atol=1e-7)


def test_l_bfgs_reuses_the_gradient_that_its_line_search_found(tmp_path):
    setup = prepare(banach.load_spec(write_problem(tmp_path, **TINY_MLP)))
    calls = []

    def loss(operator, sample):
        jax.debug.callback(lambda: calls.append(1))
        leaves = jax.tree.leaves(operator.approximator)
        return {"quartic": sum(jnp.sum((leaf - sample) ** 4) for leaf in leaves)}

    phase = replace(
        phases_of(setup.spec, setup.splits)[0],
        **{"data": np.ones(1, "f4"), "draw": Draw(), "loss": loss, "validation": None},
        **{"optimizer": optax.lbfgs(), "line_search": True},
    )
    step, losses, counts = Step(setup.operator, phase), [], []
    for executor in (OnDevice, StepByStep):
        dispatch = Dispatch(0, np.zeros(7), np.zeros(6, bool), np.inf)
        state = step.initial_optimizer(step.weights)
        outcome = executor(Workload(step), Plan(1, 1, 1)).run(step.weights, state, dispatch)
        jax.effects_barrier()
        losses.append(outcome.terms["quartic"])
        counts.append(len(calls) - sum(counts))
    np.testing.assert_allclose(*losses, rtol=1e-3)
    assert losses[0][-1] < 0.1 * losses[0][0]
    assert counts[0] == counts[1] - 5


def test_soap_takes_no_huge_step_when_its_basis_changes():
    rng, optimizer = np.random.default_rng(0), Soap(weight_decay=0).build(1.0)
    weights = np.zeros((12, 12), "f4")
    state, update = optimizer.init(weights), jax.jit(optimizer.update)
    for step in range(60):
        gradient = np.zeros_like(weights)
        gradient[0, 0] = 1
        if step >= 25 and step % 10:  # a direction that no refresh sees
            gradient[5, 7] = 1
        elif step >= 25:
            gradient[1:3, 1:3] = 5 * rng.standard_normal((2, 2))
        with jax.numpy_dtype_promotion("standard"):
            change, state = update(gradient, state, weights)
        assert np.linalg.norm(change) <= 2 * weights.size**0.5
