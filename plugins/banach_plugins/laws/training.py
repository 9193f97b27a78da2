"""Laws that training relies on."""

import numpy as np

from banach import GeneratedSource, Grid
from banach.components import Case
from banach.data import Functions, Pairs
from banach.testing import Smooth, Subject, assert_close, rehearse

_SAMPLES = 3


def training_step(subject: Subject, case: Case) -> None:
    for name, result in rehearse(subject.spec).items():
        assert np.isfinite(result).all(), f"{name} is not finite"


def symmetries(subject: Subject, case: Case) -> None:
    problem, source = subject.site.problem, subject.component
    inputs = _inputs(subject, rng := np.random.default_rng(case["seed"]))
    pairs = Pairs(inputs, source.solve(problem, inputs))
    for symmetry in problem.symmetries:
        moved = symmetry.transform(pairs, rng)
        what = f"the solver does not have the symmetry '{symmetry.kind}'"
        assert_close(source.solve(problem, moved.inputs).values, moved.outputs.values, what, 1e-5)


def _inputs(subject: Subject, rng: np.random.Generator) -> Functions:
    """A few inputs: the source's own if it generates them, since its solver may take no others."""
    source, sampling = subject.component, subject.site.sampling
    if not isinstance(source, GeneratedSource):
        return Smooth(subject.site.input).set_of(_SAMPLES, sampling.input)
    grids = [Grid(mesh.domain, mesh.shape) for mesh in (sampling.input, sampling.output)]
    drawn = [source.generate(rng, *grids)[0] for _ in range(_SAMPLES)]
    return Functions(np.stack(drawn), sampling.input)
