"""The other methods that a search may choose among."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from banach.components.stages import STAGES
from banach.errors import BanachError, SpecError, suggest
from banach.spec.bundled import bundled_specs
from banach.spec.candidates import candidates_for
from banach.spec.loading import document_of
from banach.tools.tune.space import RECIPE_KEYS, Space


def methods_named(names: Sequence[str], space: Space) -> dict[str, Mapping[str, Any]]:
    """Each method's sections of a spec. Raises a `BanachError` if one does not fit the problem.

    Args:
        names: Each is a candidate of `init`, `all` for all of those, a file or a bundled spec.
        space: Its spec gives the problem.
    """
    if not names:
        return {}
    problem = space.spec({}).problem
    offered = candidates_for(problem, space.sampling, space.registry)
    candidates = {each.name: each.sections for each in offered}
    methods: dict[str, Mapping[str, Any]] = {}
    for name in names:
        if name == "all":
            methods |= {own: each for own, each in candidates.items() if _fits(each, space)}
            continue
        methods[name] = candidates.get(name) or _from_spec(name, [*candidates, "all"])
        try:
            space.spec(space.with_methods(methods).methods[name])
        except SpecError as unfit:
            message = f"{name} does not fit this problem: {unfit.errors[0].message}"
            raise BanachError(message, place="--method") from None
    return methods


def trains_no_network(space: Space) -> bool:
    """Whether every method of a search is a closed form."""
    if any(role in space.asked for role in STAGES):
        return False
    specs = [space.spec(changes) for changes in space.methods.values()]
    return not any(spec.descends for spec in specs)


def _fits(sections: Mapping[str, Any], space: Space) -> bool:
    return space.accepts(space.with_methods({"tried": sections}).methods["tried"])


def _from_spec(name: str, others: list[str]) -> dict[str, Any]:
    if not Path(name).is_file() and name not in bundled_specs():
        hint = suggest(name, [*others, *bundled_specs()], "methods")
        raise BanachError(f"no method or spec {name!r}", hint=hint, place="--method")
    data = document_of(name).data
    if not all(role in data for role in STAGES):
        message = f"expected a spec that names its three stages, found {name}"
        raise BanachError(message, place="--method")
    training = data.get("training") or {}
    recipe = {key: training[key] for key in RECIPE_KEYS if key in training}
    return {role: data[role] for role in STAGES} | {"training": recipe}
