from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import Count, Optimizer
from banach.components import Between, Problem, SearchSpace
from banach.settings import NonNegative

if TYPE_CHECKING:
    import optax


@final
class AdamW(Optimizer):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

    kind = "adamw"

    weight_decay: NonNegative = 1e-4
    """How much each step shrinks the weights, as a multiple of the learning rate."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"weight_decay": Between(1e-4, 0.5)}

    def build(self, learning_rate: float) -> optax.GradientTransformation:
        import optax

        return optax.adamw(learning_rate, weight_decay=self.weight_decay)


@final
class Soap(Optimizer):
    """Adam in the eigenbasis of each weight's gradient covariances (Vyas et al., 2024).

    A step costs more than AdamW's, and far fewer are needed where errors are small.
    """

    kind = "soap"

    weight_decay: NonNegative = 1e-4
    """How much each step shrinks the weights, as a multiple of the learning rate."""
    refresh: Count = 10
    """Steps between updates of the eigenbasis."""
    longest_axis: Count = 256
    """A weight's longer axes are not rotated."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"weight_decay": Between(1e-4, 0.5)}

    def build(self, learning_rate: float) -> optax.GradientTransformation:
        import optax

        from banach_plugins.training.optimizers.modules import scale_by_soap

        return optax.chain(
            scale_by_soap(refresh=self.refresh, longest_axis=self.longest_axis),
            optax.add_decayed_weights(self.weight_decay),
            optax.scale_by_learning_rate(learning_rate),
        )
