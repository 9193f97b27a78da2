"""Settings of the stages that act on each point alone, and so keep the function's resolution."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Self, final

from pydantic import Tag

from banach import BanachError, Decoder, Encoder, Field, Size
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.errors import suggest
from banach.settings import ONE_OR_LIST
from banach.spaces import Domain, Type
from banach_plugins.stages.axes import has_fewer_axes
from banach_plugins.stages.claims import on_points

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule, Grid

_DEFAULT_WIDTH = 32

_Axes = Annotated[
    Annotated[bool, Tag("<one>")] | Annotated[tuple[str, ...], Tag("<list>")], ONE_OR_LIST
]


@final
class Lift(Encoder):
    """Widens the channels at each point: A[u(x), x], with u normalised.

    `A` is a learned affine map. A periodic axis gives its position as a cosine and a sine. This is
    the encoder for networks between fields, such as `fno`, and its `width` is theirs. Widths from
    16 to 64 are usual, and the cost grows with the square of the width.

    An input that lacks some of the output's axes, as a source g(x) does beside u(t, x), is
    repeated along them. The network then works on the training outputs' grid.
    """

    kind = "lift"
    forms = ("grid", "points", "scalars")

    width: Size = _DEFAULT_WIDTH
    """The number of channels made."""
    coordinates: _Axes | None = None
    """Whether position is an input: `true`, `false` or a list of axis names. By default it is,
    except along evenly spaced axes with a shift symmetry."""

    def output_type(self, problem: Problem) -> Field:
        domain, target = problem.input.domain, problem.output.domain
        if has_fewer_axes(problem):
            domain = target
        elif not domain.axes:
            raise BanachError(f"'lift' repeats scalars only over a grid, not over {problem.output}")
        if isinstance(self.coordinates, tuple):
            for name in self.coordinates:
                if name not in domain.names:
                    hint = suggest(name, domain.names, "axes")
                    raise BanachError(f"no axis {name!r}", hint=hint, key=("coordinates",))
        if domain.same_box(target):
            # A periodic input may well have an output that is not.
            axes = [
                replace(axis, periodic=axis.periodic and target_axis.periodic)
                for axis, target_axis in zip(domain.axes, target.axes, strict=True)
            ]
            domain = Domain(tuple(axes))
        return Field(domain, self.width, problem.input.layout)

    def resolved(self, site: Site[Field, Field]) -> Self:
        names = site.output.domain.names
        used = tuple(names[index] for index in self._position_axes(site))
        if used == names:
            return self.model_copy(update={"coordinates": True})
        return self.model_copy(update={"coordinates": used or False})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        claims: list[Claim] = ["affine", "refinement", "point-order", *on_points(site, "remeshing")]
        axes = site.output.domain.axes
        reads_periodic_position = any(axes[index].periodic for index in self._position_axes(site))
        # Inputs are moved to a stretched grid, whose points a shift may fall between.
        if not reads_periodic_position and _own_grid(site) is None:
            claims.append("shift-equivariance")
        return claims

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width": Between(12, 64, multiple=4)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.pointwise.modules import Lifting

        return Lifting(
            site.input.channels,
            site.output,
            self._position_axes(site),
            grid=_own_grid(site),
            key=key,
        )

    def _position_axes(self, site: Site[Field, Field]) -> tuple[int, ...]:
        """The indices of the axes whose coordinate is an input."""
        names = site.output.domain.names
        if isinstance(self.coordinates, bool):
            return tuple(range(len(names))) if self.coordinates else ()
        if isinstance(self.coordinates, tuple):
            return tuple(index for index, name in enumerate(names) if name in self.coordinates)
        homogeneous: set[str] = set()
        for symmetry in site.problem.symmetries:
            homogeneous.update(symmetry.homogeneous_axes(site.problem))
        # On a stretched axis the spacing depends on position, even if the physics does not.
        grid = _own_grid(site)
        return tuple(
            index
            for index, name in enumerate(names)
            if name not in homogeneous or (grid is not None and grid.is_stretched(index))
        )


@final
class Standardise(Encoder):
    """Gives each channel mean zero and variance one over the training set. It has no weights.

    It is the encoder for a network that reads the channels as they are, such as `anchored-tokens`.
    """

    kind = "standardise"
    forms = ("grid", "points")
    trainable = False

    def output_type(self, problem: Problem) -> Field:
        return Field(problem.input.domain, problem.input.channels, problem.input.layout)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        pointwise: list[Claim] = ["affine", "refinement", "point-order", "shift-equivariance"]
        return [*pointwise, *on_points(site, "remeshing")]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.pointwise.modules import Standardising

        return Standardising(site.input.channels)


class _Pointwise(Decoder):
    width: Size | None = None
    """The number of channels of `h`. By default, as many as the encoder gives, or else 32."""

    def input_type(self, problem: Problem, encoded: Type) -> Field:
        if isinstance(encoded, Field) and encoded.domain.same_box(problem.output.domain):
            return replace(encoded, channels=self.width or encoded.channels)
        return Field(problem.output.domain, self.width or _DEFAULT_WIDTH)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "shift-equivariance", *on_points(site, "remeshing")]


@final
class Project(_Pointwise):
    """Narrows the channels at each point with a two-layer network, then restores the units.

    The output is `B GELU(A h(y))`, for two learned affine maps. This is the decoder for networks
    between fields, such as `fno`. Points off the approximator's mesh are interpolated. A hidden
    layer of about twice the encoder's width is enough.
    """

    kind = "project"

    hidden: Size = 64
    """The width of the hidden layer."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"hidden": Between(16, 128, multiple=16)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.pointwise.modules import PointwiseReadout

        return PointwiseReadout(site.input.channels, self.hidden, site.output.channels, key=key)


@final
class AffineDecoder(_Pointwise):
    """Narrows the channels at each point with one affine map, then restores the units.

    It costs less than `project`, and leaves a linear term linear. It suits an approximator whose
    own last layer is not linear, such as `gated-filters`.
    """

    kind = "affine"

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", *super().claims(site)]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.pointwise.modules import AffineReadout

        return AffineReadout(site.input.channels, site.output.channels, key=key)


def _own_grid(site: Site[Field, Field]) -> Grid | None:
    """The grid that the network after a `Lift` works on, unless any input's will do."""
    from banach_plugins.stages.grids import network_grid

    if site.input.layout != "grid":
        return None
    grid = network_grid(site)
    return grid if grid.stretched or has_fewer_axes(site.problem) else None
