"""The methods that the installed approximators offer for a problem."""

from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from banach.components.choice import Choice
from banach.components.registry import Registry, installed
from banach.components.sources import Problem
from banach.components.stages import STAGES, Approximator, Candidate, Decoder, Encoder
from banach.errors import BanachError
from banach.spec.inference import join

if TYPE_CHECKING:
    from banach.geometry.sampled import Sampling


def candidates_for(
    problem: Problem, sampling: "Sampling", registry: Registry | None = None
) -> list[Candidate]:
    """The candidates whose types fit a problem: the baseline first, then from the cheapest.

    Args:
        problem: The operator to learn.
        sampling: The shape of the pairs that a candidate would be trained on.
        registry: The components on offer. By default, the installed ones.
    """
    registry = registry or installed()
    fitting: dict[str, Candidate] = {}
    for approximator in registry.kinds("approximator").values():
        assert issubclass(approximator, Approximator)
        for candidate in approximator.candidates(problem, sampling):
            if _fits(candidate, problem, registry):
                fitting.setdefault(candidate.name, candidate)  # as with kinds, the first stays
    wanted = [candidate for candidate in fitting.values() if candidate.instead_of not in fitting]
    return sorted(wanted, key=lambda candidate: (not candidate.is_baseline, candidate.cost))


def baseline_for(
    problem: Problem, sampling: "Sampling", registry: Registry | None = None
) -> Candidate:
    """The simple method that others are compared with. The arguments are `candidates_for`'s."""
    for candidate in candidates_for(problem, sampling, registry):
        if candidate.is_baseline:
            return candidate
    raise BanachError(f"no installed baseline maps {problem.input} to {problem.output}")


def _fits(candidate: Candidate, problem: Problem, registry: Registry) -> bool:
    stages: Any = tuple[Choice[Encoder], Choice[Approximator], Choice[Decoder]]
    sections = [candidate.sections.get(role) for role in STAGES]
    try:
        chosen = TypeAdapter(stages).validate_python(sections, context={"registry": registry})
        join(problem, *chosen)
    except (BanachError, ValidationError):
        return False
    return True
