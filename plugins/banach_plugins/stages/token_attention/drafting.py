"""How `banach init` offers token attention."""

from typing import TYPE_CHECKING, Any

from banach.components import Candidate, Problem

if TYPE_CHECKING:
    from banach.geometry import Sampling

_ON_MESHES = {
    "encoder": {"kind": "lift", "width": 48},
    "decoder": {"kind": "project", "hidden": 48},
    "training": {"minutes": 10, "schedule": "linear"},
}
_NOTE = (
    "The cases have unlike meshes, so the method is a network whose answer converges as a mesh is "
    "refined. It needs too long to be tried here. For a lower error, raise `training.minutes`."
)


def candidate_on_meshes(
    name: str, sections: dict[str, Any], problem: Problem, sampling: "Sampling"
) -> Candidate:
    """The candidate with these sections, which is preferred if each case has a mesh of its own.

    A closed form must then interpolate the meshes to one grid, and so loses their fine parts.
    """
    from banach import Grid

    has_own_points = isinstance(sampling.input, Grid) and problem.output.layout == "points"
    if not has_own_points or sampling.nodes is not None:
        return Candidate(name, sections, cost=90)
    return Candidate(name, sections | _ON_MESHES, cost=90, is_preferred=True, note=_NOTE)
