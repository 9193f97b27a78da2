"""Vectors and tensors of terms, and the operators of vector calculus."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from banach.errors import BanachError
from banach.physics.calculus import derivative
from banach.physics.terms import ONE, ZERO, Term, add, multiply, subtract

#: A scalar, a vector (a tuple of scalars) or a tensor (a tuple of vectors).
Tensor: TypeAlias = Term | tuple["Tensor", ...]


def shape_of(value: Tensor) -> tuple[int, ...]:
    return (len(value), *shape_of(value[0])) if isinstance(value, tuple) else ()


def described(value: Tensor) -> str:
    shape = shape_of(value)
    if len(shape) > 1:
        return f"a {' × '.join(map(str, shape))} tensor"
    return f"a vector of {shape[0]}" if shape else "a scalar"


def components(value: Tensor) -> Iterator[Term]:
    if isinstance(value, tuple):
        for part in value:
            yield from components(part)
    else:
        yield value


def scalar(value: Tensor) -> Term:
    if isinstance(value, tuple):
        hint = "use its components' names, or dot(a, b) for a product of two vectors"
        raise BanachError(f"expected a scalar, found {described(value)}", hint=hint)
    return value


def stacked(parts: list[Tensor]) -> Tensor:
    """A vector of scalars, or a tensor of vectors."""
    if len({shape_of(part) for part in parts}) != 1 or len(shape_of(parts[0])) > 1:
        hint = "write a vector as [a, b], and a tensor as [[a, b], [c, d]]"
        raise BanachError("expected a list of scalars, or of vectors of one length", hint=hint)
    return tuple(parts)


def mapped(function: Callable[[Term], Term], value: Tensor) -> Tensor:
    if isinstance(value, tuple):
        return tuple(mapped(function, part) for part in value)
    return function(value)


def combined(function: Callable[[Term, Term], Term], left: Tensor, right: Tensor) -> Tensor:
    """A sum or a difference, component by component. A plain zero fits any shape."""
    if right == ZERO:
        return mapped(lambda term: function(term, ZERO), left)
    if left == ZERO:
        return mapped(lambda term: function(ZERO, term), right)
    if shape_of(left) != shape_of(right):
        raise BanachError(
            f"cannot add or equate {described(left)} and {described(right)}",
            hint="grad makes a vector of a scalar, and div or dot makes a scalar of a vector",
        )
    if isinstance(left, tuple) and isinstance(right, tuple):
        return tuple(combined(function, *pair) for pair in zip(left, right, strict=True))
    return function(scalar(left), scalar(right))


def scaled(left: Tensor, right: Tensor) -> Tensor:
    """A product in which at least one side is a scalar."""
    if isinstance(left, tuple):
        return mapped(lambda term: multiply(term, scalar(right)), left)
    return mapped(lambda term: multiply(left, term), right)


def differentiated(value: Tensor, *axes: str) -> Tensor:
    return mapped(lambda term: derivative(term, *axes), value)


def dot(left: Tensor, right: Tensor) -> Tensor:
    """Σ_i left_i right_i, so that `dot(v, grad(w))` is (v·∇)w."""
    if len(shape_of(left)) == 2 and len(shape_of(right)) == 1:
        if set(components(combined(subtract, left, transpose(left)))) != {ZERO}:
            raise BanachError(
                "books differ on the product of a tensor that is not symmetric and a vector",
                hint="put the vector first: dot(v, grad(w)) is (v·∇)w",
            )
        left, right = right, left
    vector = _parts(left, None, "dot")
    others = _parts(right, len(vector), "dot")
    return _total([scaled(scalar(a), b) for a, b in zip(vector, others, strict=True)])


def transpose(value: Tensor) -> Tensor:
    rows = [_parts(row, None, "transpose") for row in _parts(value, None, "transpose")]
    return tuple(zip(*rows, strict=True))


def identity(size: int) -> Tensor:
    return tuple(tuple(ONE if i == j else ZERO for j in range(size)) for i in range(size))


def grad(value: Tensor, space: tuple[str, ...]) -> Tensor:
    """The gradient. Of a vector v, its row i holds the derivatives along axis i."""
    return stacked([differentiated(value, axis) for axis in space])


def div(value: Tensor, space: tuple[str, ...]) -> Tensor:
    if len(space) == 1 and not isinstance(value, tuple):
        value = (value,)
    parts = _parts(value, len(space), "div")
    return _total([differentiated(part, axis) for part, axis in zip(parts, space, strict=True)])


def laplacian(value: Tensor, space: tuple[str, ...]) -> Tensor:
    return _total([differentiated(value, axis, axis) for axis in space])


def curl(value: Tensor, space: tuple[str, ...]) -> Tensor:
    """In 3D a vector. In 2D, `v_x − u_y` of a vector [u, v], and [ψ_y, −ψ_x] of a scalar ψ."""
    if len(space) == 1:
        raise BanachError("curl needs two or three axes of space, but there is one")
    if len(space) == 2 and not isinstance(value, tuple):
        return derivative(value, space[1]), subtract(ZERO, derivative(value, space[0]))
    parts = [scalar(part) for part in _parts(value, len(space), "curl")]

    def rotation(i: int, j: int) -> Term:
        return subtract(derivative(parts[j], space[i]), derivative(parts[i], space[j]))

    return rotation(0, 1) if len(space) == 2 else (rotation(1, 2), rotation(2, 0), rotation(0, 1))


def _parts(value: Tensor, count: int | None, function: str) -> tuple[Tensor, ...]:
    if not isinstance(value, tuple) or count not in (None, len(value)):
        expected = f"a vector of {count}" if count else "a vector"
        raise BanachError(
            f"{function} expected {expected}, found {described(value)}",
            hint="a vector is grad(u), a list such as [u, v], or a name in a space's `vectors`",
        )
    return value


def _total(values: list[Tensor]) -> Tensor:
    total: Tensor = ZERO
    for value in values:
        total = combined(add, total, value)
    return total
