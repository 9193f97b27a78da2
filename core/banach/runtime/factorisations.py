"""Keeps batched matrix factorisations from deadlocking a CPU.

A large batch for LAPACK is divided among XLA's threads by a kernel that blocks until they finish.
That kernel often runs on one of those same threads. Once every thread runs such a kernel, none is
left to do the work. A small batch is not divided, so a loop over small batches is always safe.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun, jaxprs_in_params

from banach.runtime.batching import current_device

_LAPACK = {
    *("cholesky", "eig", "eigh", "geqp3", "geqrf", "hessenberg", "householder_product", "lu"),
    *("qr", "schur", "svd", "triangular_solve", "tridiagonal"),
}
#: A bound on the number of matrices times their size cubed. jaxlib divides from 200,000 operations.
_UNDIVIDED_WORK = 8000


def without_deadlocks(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` of arrays, with each large batch of factorisations made a loop over small ones."""

    def rewritten(*arguments: Any) -> Any:
        if current_device().platform != "cpu":
            return function(*arguments)
        traced, shapes = jax.make_jaxpr(partial(function, *arguments), return_shape=True)()
        results = jaxpr_as_fun(_with_loops(traced))()
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    # XLA names the program after the function, and a `partial` has no name of its own.
    rewritten.__name__ = getattr(function, "func", function).__name__
    return rewritten


def calls_lapack(program: Any) -> bool:
    """Whether a traced program factorises matrices, also inside its loops."""
    return any(
        equation.primitive.name in _LAPACK or _holds_lapack(equation) for equation in program.eqns
    )


def _holds_lapack(equation: Any) -> bool:
    return any(map(calls_lapack, jaxprs_in_params(equation.params)))


def _with_loops(program: Any) -> Any:
    """A traced program with its batches looped over. Any other parameter is left as it is."""
    if isinstance(program, ClosedJaxpr):
        return program.replace(jaxpr=_with_loops(program.jaxpr))
    if not isinstance(program, Jaxpr):
        return program
    equations = []
    for equation in program.eqns:
        if equation.primitive.name in _LAPACK:
            equations.append(_looped(equation))
        elif _holds_lapack(equation):
            equations.append(equation.replace(params=jax.tree.map(_with_loops, equation.params)))
        else:
            equations.append(equation)
    return program.replace(eqns=equations)


def _looped(equation: Any) -> Any:
    """The equation of one factorisation, or of a call that loops over its batch."""
    operands = [operand.aval for operand in equation.invars]
    batch = operands[0].shape[:-2]
    size = max(max(operand.shape[len(batch) :], default=1) for operand in operands)
    at_once = max(_UNDIVIDED_WORK // max(size, 1) ** 3, 1)
    if math.prod(batch) <= at_once:
        return equation

    def of_one(matrices: list[Any]) -> Any:
        return equation.primitive.bind(*matrices, **equation.params)

    def of_all(*arrays: Any) -> Any:
        flat = [array.reshape(-1, *array.shape[len(batch) :]) for array in arrays]
        results = jax.lax.map(of_one, flat, batch_size=at_once)
        return jax.tree.map(lambda result: result.reshape(batch + result.shape[1:]), results)

    (call,) = jax.make_jaxpr(jax.jit(of_all))(*operands).eqns
    return call.replace(invars=equation.invars, outvars=equation.outvars)
