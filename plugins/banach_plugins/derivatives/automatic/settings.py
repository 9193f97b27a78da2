"""Settings of automatic derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import BanachError, Decoder
from banach.components import Problem
from banach_plugins.derivatives.differences.settings import OnGrids

if TYPE_CHECKING:
    from banach.operator import Discretisation


@final
class Automatic(OnGrids):
    """Exact derivatives of a decoder that is a smooth network of the point, such as `trunk`.

    They are taken in forward mode, by shifting all points at once (Leng et al., 2024), so a
    DeepONet's trunk is differentiated once for the whole batch. Inputs, and what the exact
    conditions add to the decoder's output, are known only on the grid. Their derivatives are as
    in `spectral`.
    """

    kind = "automatic"

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        is_smooth = problem.physics is not None and decoder.smoothness() > problem.physics.order()
        return 30 if problem.output.layout == "grid" and is_smooth else 0

    def check(self, problem: Problem, decoder: Decoder) -> None:
        super().check(problem, decoder)
        assert problem.physics is not None
        if decoder.smoothness() < problem.physics.order():
            raise BanachError(
                f"the equations have derivatives of order {problem.physics.order()}, and the "
                f"decoder '{decoder.kind}' gives none above {decoder.smoothness():g}",
                hint="leave out `derivatives`, or use the decoder `trunk` or `nomad` with a smooth "
                "activation",
            )

    def build(self, problem: Problem) -> Discretisation:
        from banach_plugins.derivatives.automatic.modules import ForwardMode

        assert problem.physics is not None
        return ForwardMode(problem.physics, self.order)
