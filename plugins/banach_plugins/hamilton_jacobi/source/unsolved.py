"""Draws initial data without solving from them."""

import numpy as np

from banach import BanachError, Grid
from banach.data import Functions
from banach_plugins.hamilton_jacobi.initial import Formula
from banach_plugins.hamilton_jacobi.source.initial import RandomFields, WrittenFields
from banach_plugins.hamilton_jacobi.source.random_fields import draw_field


def drawn_inputs(initial: RandomFields | WrittenFields, grid: Grid, seed: int) -> Functions:
    """The source's first training input, as a set of one."""
    rng = np.random.default_rng([seed, 0, 0])
    if isinstance(initial, WrittenFields):
        formula = Formula(grid.domain, initial.expression, dict(initial.drawn(rng)))
        values = formula.at(grid.coordinates)
    else:
        lines = [grid.fractions_along(index) for index in range(len(grid.shape))]
        values = draw_field(grid.domain, rng, **initial.model_dump()).on_lines(lines)
    if not np.isfinite(values).all():
        hint = "check its square roots, logarithms and divisions"
        raise BanachError("is not finite all over the box", hint=hint, key=("initial",))
    return Functions(values[None, None], grid)
