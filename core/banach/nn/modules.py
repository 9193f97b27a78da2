"""The Equinox modules that stages build. Each call takes one sample.

A module has its final shapes when built. `fit` sees the training split once, before gradient
descent, and returns a copy with its `Fitted` arrays filled in.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, final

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

    def reference(self) -> "ApproximatorModule | None":
        """The exact map that this stands for, if it is known. `diagnose` compares the two."""
        return None


class DecoderModule(_StageModule):
    @abstractmethod
    def __call__(self, latent: Any, query: Mesh) -> Sampled: ...

    def fit(self, outputs: Functions) -> Self:
        return self

    def encode(self, function: Sampled) -> Value:
        """The latent value that decodes nearest to `function`, if the decoder is `invertible`."""
        raise NotImplementedError
