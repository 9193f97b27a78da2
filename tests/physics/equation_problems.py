"""Problems for the source `equation`, with no stages."""

from banach.components import Problem
from banach.physics.posedness import check_posed
from banach.physics.section import PhysicsSection
from banach.spec.space import Space
from banach_plugins.sources.equation.settings import Equation

UNIT = [0, 1]
G_OF_X = {"domain": {"x": UNIT}, "channels": ["g"]}


def problem_of(equations, conditions, axes, *, given=None, output=(), **data):
    """By default the input is one scalar `a`, between 0.5 and 1.5."""
    if given is None:
        given = {"domain": {}, "channels": ["a"]}
        data = {"inputs": {"a": {"kind": "uniform", "range": [0.5, 1.5]}}} | data
    domain = axes if isinstance(axes, dict) else dict.fromkeys(axes, UNIT)
    unknown = Space(**{"domain": domain, "channels": ["u"]} | dict(output))
    source = Equation(**{"test_samples": 2, "resolution": 17} | data)
    section = PhysicsSection(equations=equations, conditions=conditions)
    problem = Problem.of(Space(**given).type, unknown.type, source).with_physics(section)
    check_posed(problem.physics, problem.input, problem.output)
    source.check(problem)
    return problem


def solved(problem, resolution=None):
    return problem.source.test_pairs(problem, resolution)
