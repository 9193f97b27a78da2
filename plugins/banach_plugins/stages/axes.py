"""How the axes of a problem's input relate to those of its output."""

from banach.components import Problem


def has_fewer_axes(problem: Problem) -> bool:
    """Whether both are on grids, and the input has only some of the output's axes, or none."""
    given, wanted = (
        {(axis.name, axis.lower, axis.upper) for axis in space.domain.axes}
        for space in (problem.input, problem.output)
    )
    return problem.input.layout == problem.output.layout == "grid" and given < wanted
