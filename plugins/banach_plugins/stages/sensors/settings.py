"""Settings of the encoder that reads the input at fixed points."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, final

from banach import BanachError, Encoder, Field, Vector
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.settings import Resolution
from banach_plugins.stages.claims import on_points

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import EncoderModule

#: By the domain's dimension.
_DEFAULT_POINTS = {0: 1, 1: 128, 2: 32, 3: 12}
_MAX_VALUES = 2**20


@final
class Sensors(Encoder):
    """The input's normalised values on a fixed grid, interpolated from whatever mesh it has.

    The encoding is `(u(x_1), ..., u(x_m))`, as DeepONet's branch reads it (Lu et al., 2021). If the
    training grid is stretched, the sensors are stretched in the same way. Detail between the
    sensors is lost, and more sensors than the data have points add only cost. For many points in
    two or three dimensions, `pca` gives a far shorter vector.
    """

    kind = "sensors"
    forms = ("grid", "points", "scalars")
    trainable = False

    points: Resolution | None = None
    """Sensors on each axis. By default 128, 32 or 12 in one, two or three dimensions.
    The data's own resolution loses nothing."""

    def output_type(self, problem: Problem) -> Vector:
        space = problem.input
        size = space.channels * self._per_axis(space) ** space.domain.dimension
        if size > _MAX_VALUES:
            message = f"{size:,} sensor values are past the limit of {_MAX_VALUES:,}"
            raise BanachError(message, hint="`points` counts each axis", key=("points",))
        return Vector(size)

    def resolved(self, site: Site[Field, Vector]) -> Self:
        if site.input.form == "scalars":
            return self
        return self.model_copy(update={"points": self._per_axis(site.input)})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", "refinement", *on_points(site, "remeshing")]

    def enlargements(self, site: Site[Field, Vector]) -> list[str]:
        return [f"encoder.points={2 * self._per_axis(site.input)}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        if problem.input.form == "scalars":
            return {}
        usual = _DEFAULT_POINTS[problem.input.domain.dimension]
        return {"points": Between(usual // 4, 2 * usual)}

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach import Grid, Normaliser
        from banach_plugins.stages.grids import resized
        from banach_plugins.stages.sensors.modules import SensorReadings

        trained, points = site.sampling.input, self._per_axis(site.input)
        if isinstance(trained, Grid):
            grid = resized(trained, points)
        else:
            grid = Grid.of(site.input.domain, points)
        return SensorReadings(Normaliser.identity(site.input.channels), grid)

    def _per_axis(self, space: Field) -> int:
        return self.points or _DEFAULT_POINTS[space.domain.dimension]
