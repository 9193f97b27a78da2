"""The Equinox modules that stages build. Each call takes one sample.

A module has its final shapes when built. `fit` sees the training split once, before gradient
descent, and returns a copy with its `Fitted` arrays filled in.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, final

import equinox as eqx

from banach.data.functions import Functions
from banach.geometry.sampled import Mesh, Sampled, Value


class _StageModule(eqx.Module):
    def with_(self, **fields: Any) -> Self:
        """A copy with some fields replaced."""
        changed: Self = eqx.tree_at(
            lambda module: [getattr(module, name) for name in fields], self, list(fields.values())
        )
        return changed


class EncoderModule(_StageModule):
    @abstractmethod
    def __call__(self, function: Sampled) -> Value: ...

    def fit(self, inputs: Functions) -> Self:
        return self


@final
@dataclass(frozen=True)
class Latents:
    """The training split as the approximator sees it. Each side is computed on request."""

    inputs: Callable[[], Any]
    #: Available when the decoder is `invertible`.
    outputs: Callable[[], Any]


class ApproximatorModule(_StageModule):
    @abstractmethod
    def __call__(self, encoded: Any) -> Value: ...

    def fit(self, latents: Latents) -> Self:
        return self

    def after(self, encoder: EncoderModule, function: Sampled) -> Value:
        """`self(encoder(function))`, which a module may compute faster if it knows the encoder."""
        return self(encoder(function))

    def error_parts(self) -> "Sequence[ErrorPart]":
        """The parts that `diagnose` splits the error into, if the module knows its own.

        That suits a module that stands for a known exact map. By default there are none, and
        `diagnose` measures the parts that every learned operator has.
        """
        return ()


@final
@dataclass(frozen=True)
class ErrorPart:
    """A part of an operator's error: the distance between two answers to the same inputs.

    Attributes:
        name: What the error budget calls it.
        cause: The stage that is at fault if this is the largest part.
        approximator: The first answer is the operator's, with this as its approximator.
        against: The approximator of the second answer. None stands for the true outputs.
        enlarge: The stage whose `enlargements` make the part smaller. By default, `cause`.
        reason: A sentence that says why they do. By default, the usual one for `cause`.
    """

    name: str
    cause: Literal["encoder", "approximator", "decoder"]
    approximator: ApproximatorModule
    against: ApproximatorModule | None = None
    enlarge: Literal["encoder", "approximator", "decoder"] | None = None
    reason: str = ""


class DecoderModule(_StageModule):
    @abstractmethod
    def __call__(self, latent: Any, query: Mesh) -> Sampled: ...

    def fit(self, outputs: Functions) -> Self:
        return self

    def encode(self, function: Sampled) -> Value:
        """The latent value that decodes nearest to `function`, if the decoder is `invertible`."""
        raise NotImplementedError
