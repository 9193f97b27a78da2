"""Which mesh an operator reads an unlabelled array on, and which it answers on."""

from dataclasses import replace

from banach.errors import BanachError
from banach.geometry.grids import Grid, Shape
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.operator.operator import Operator
from banach.spaces.types import Field


def grid_of_unlabelled(operator: Operator, shape: tuple[int, ...]) -> Grid:
    """The grid of an input that has this shape and no coordinates."""
    trained = operator.sampling.input
    if isinstance(trained, Grid) and trained.stretched:
        if shape == trained.shape:
            return trained
        raise BanachError(
            f"the model was trained on a stretched grid of {trained}, so the points of an array "
            f"of shape {shape} are unknown",
            hint="give it coordinates, in a NetCDF file or an xarray DataArray",
        )
    grid = Grid(operator.input.domain, shape)
    check_placed(operator.input, "input", grid, trained)
    return grid


def query_for(
    operator: Operator, given: Mesh, resolution: Shape | None = None, points: Mesh | None = None
) -> Mesh:
    """Where to answer an input on the mesh `given`.

    That is a grid of `resolution`, or `points`. With neither it is the input's own points, if the
    two spaces share their box, and otherwise the training outputs' mesh.
    """
    if points is not None and resolution is not None:
        raise BanachError("expected a resolution or points, found both", hint="give only one")
    if resolution is not None:
        query: Mesh = Grid.of(operator.output.domain, resolution)
    else:
        query = points or _default_query(operator, given)
    check_placed(operator.output, "output", query, operator.sampling.output)
    return query


def _default_query(operator: Operator, given: Mesh) -> Mesh:
    space, sampling = operator.output, operator.sampling
    if not space.domain.same_box(given.domain) or space.layout != operator.input.layout:
        return sampling.output
    if not space.is_placed:
        return sampling.output
    is_elsewhere = isinstance(sampling.output, PointSet) and not sampling.output.has_points_of(
        sampling.input
    )
    if is_elsewhere and not operator.input.feature_names:
        return sampling.output
    if isinstance(sampling.output, Grid) and sampling.output.stretched and given == sampling.input:
        return sampling.output
    return given if given.domain == space.domain else replace(given, domain=space.domain)


def check_placed(space: Field, side: str, mesh: Mesh, trained: Mesh) -> None:
    """Refuse another mesh than training's, if it is unknown where training's points sit."""
    if not space.is_placed and mesh != trained:
        raise BanachError(
            f"the training data had no coordinates, so the {side} can only be on their grid of "
            f"{trained}, not on {mesh}",
            hint=f"say where their points sit by setting {side}.grid in the spec to nodes (both "
            "ends), left (i/n) or cells (centres), and train again",
        )
