"""The Equinox modules that stages build. Each call takes one sample.

A module has its final shapes when built. `fit` sees the training split once, before gradient
descent, and returns a copy with its `Fitted` arrays filled in.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, final

import equinox as eqx
from jaxtyping import Array, Int

from banach.data.functions import Functions
from banach.geometry.sampled import Mesh, Sampled, Value


class _StageModule(eqx.Module):
    def with_(self, **fields: Any) -> Self:
        """A copy with some fields replaced, as in `self.with_(normaliser=fitted)`."""
        changed: Self = eqx.tree_at(
            lambda module: [getattr(module, name) for name in fields], self, list(fields.values())
        )
        return changed


class EncoderModule(_StageModule):
    """What an `Encoder` builds: a map from the input function to what the approximator reads."""

    #: Whether `fit` takes samples that each have their own points as they are, with their padding
    #: and any missing values. Otherwise they are first interpolated to one grid.
    fits_on_own_points: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, function: Sampled) -> Value:
        """Encode one function.

        Args:
            function: In physical units, with values of shape (channel, *mesh.shape). Its mesh need
                not be the training mesh.

        Returns:
            For a `Vector`, an array of shape (size,). For a `Field` or `Particles`, a `Sampled`.
        """

    def fit(self, inputs: Functions) -> Self:
        """A copy fitted to the training inputs, which are on one mesh and have no missing value."""
        return self


@final
@dataclass(frozen=True)
class Latents:
    """The training split as the approximator sees it. Each side is computed when it is called for.

    Attributes:
        inputs: Gives the encoded inputs, as NumPy arrays with a leading sample axis.
        outputs: Gives the latent values that decode to the outputs, in the same form. It is
            available only if the decoder is `invertible`.
    """

    inputs: Callable[[], Any]
    outputs: Callable[[], Any]


class ApproximatorModule(_StageModule):
    """What an `Approximator` builds: a map from the encoder's output to the decoder's input."""

    @abstractmethod
    def __call__(self, encoded: Any) -> Value:
        """Map one value. A `Vector` is an array of shape (size,), and a `Field` is a `Sampled`."""

    def fit(self, latents: Latents) -> Self:
        """A copy fitted to the training split. The encoder and decoder are already fitted."""
        return self

    def after(self, encoder: EncoderModule, function: Sampled) -> Value:
        """`self(encoder(function))`, which a module may compute faster if it knows the encoder."""
        return self(encoder(function))

    def at_points(self, encoded: Sampled, chosen: Int[Array, " chosen"]) -> Array:
        """The output's values at some of the input's own points, of shape (channel, chosen).

        Training asks for them if the objective has `queries`. Override it to do less work.
        """
        output = self(encoded)
        assert isinstance(output, Sampled)
        return output.values[:, chosen]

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
    """What a `Decoder` builds: a map from a latent value to the output function."""

    #: As for an `EncoderModule`.
    fits_on_own_points: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, latent: Any, query: Mesh) -> Sampled:
        """Evaluate the output function.

        Args:
            latent: What the approximator gave.
            query: A grid, which may be stretched, or a point set. The value at a point must not
                depend on which other points are asked for.

        Returns:
            The output in physical units, with values of shape (channel, *query.shape).
        """

    def fit(self, outputs: Functions) -> Self:
        """A copy fitted to the training outputs, which are on one mesh with no missing value."""
        return self

    def checked(self, output: Sampled, given: Mesh) -> Sampled:
        """The `output`, unless the decoder cannot answer at its points for an input on `given`."""
        return output

    def encode(self, function: Sampled) -> Value:
        """The latent value that decodes nearest to `function`, if the decoder is `invertible`."""
        raise NotImplementedError
