"""What a search may change in a spec: the method, and each setting within its range."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, final

from banach.components.base import Component
from banach.components.ranges import Between, OneOf, Range
from banach.components.registry import Registry
from banach.components.stages import STAGES
from banach.errors import BanachError, SpecError
from banach.geometry.sampled import Sampling
from banach.model.building import resolved
from banach.spec.document import Document
from banach.spec.loading import checked
from banach.spec.model import Spec
from banach.spec.overrides import overridden

#: New values by key, such as `{"encoder.width": 16}`. They are set in this order.
Changes = dict[str, Any]

_OPTIMIZER = "training.optimizer"
#: These keys choose a component, which then decides what other keys there are.
_COMPONENT_KEYS = (*STAGES, _OPTIMIZER, "training.objective", "training.loss")
_FIXED_SECTIONS = ("input", "output", "data")
#: Of a spec's `training`, these keys belong to its method. The others are its problem's.
RECIPE_KEYS = ("optimizer", "learning_rate", "batch_size")


class Setting(NamedTuple):
    """One thing to choose.

    Attributes:
        key: Its key in the spec, or `method`.
        owner: The kind of component that declared the range, or None if it holds for all.
        range: The values to choose among.
        present: Its value if nothing is changed.
    """

    key: str
    owner: str | None
    range: Range
    present: Any

    @property
    def name(self) -> str:
        """What tells it apart from the same key of another component."""
        return f"{self.key} ({self.owner})" if self.owner else self.key


#: Gives the value of a setting.
Choose = Callable[[Setting], Any]


@final
@dataclass(frozen=True)
class Space:
    """The specs that a search may try.

    Attributes:
        document: The spec that the search starts from.
        registry: Where its components come from.
        sampling: The shape of the training pairs.
        methods: The changes that make each method, by name. The first is the spec's own.
        asked: The user's ranges by key. They replace any that are declared.
        fixed: Keys that the user has set, and which are not searched.
    """

    document: Document
    registry: Registry
    sampling: Sampling
    methods: Mapping[str, Changes]
    asked: Mapping[str, Range]
    fixed: frozenset[str]

    def changed(self, changes: Changes) -> Document:
        """The starting document with `changes`."""
        document = self.document
        for key, value in changes.items():
            document = overridden(document, f"{key}={json.dumps(value, default=str)}", "--vary")
        return document

    def spec(self, changes: Changes) -> Spec:
        """The starting spec with `changes`. Raises a `SpecError` if it is not valid."""
        return checked(self.changed(changes), (), self.registry)

    def drawn(self, choose: Choose, start: Changes) -> Changes:
        """The changes of one trial: those of `start`, then each setting as `choose` says."""
        changes = dict(start)

        def settle(setting: Setting) -> None:
            value = choose(setting)
            if value != setting.present:
                changes.pop(setting.key, None)  # so that it is set last
                changes[setting.key] = value

        for key in _COMPONENT_KEYS:
            offered = self.asked.get(key)
            if offered is None and key == _OPTIMIZER:
                offered = self._optimizers(changes)
            if offered is not None:
                settle(Setting(key, None, offered, _value_of(self.spec(changes), key)))
        for setting in self._settings(changes):
            settle(setting)
        return changes

    def defaults(self) -> Changes:
        """The changes that return each setting with a declared range to its default."""
        keys = [each.key for each in self._settings({}) if each.owner]
        if self._optimizers({}):
            keys.append(_OPTIMIZER)
        data = self.document.data
        for key in keys:
            data = _without(data, key.split("."))
        return {name: part for name, part in data.items() if part != self.document.data[name]}

    def check(self) -> None:
        """Refuse a range whose ends fit no method, and a search with nothing to vary."""
        starts = list(self.methods.values())
        for key in _COMPONENT_KEYS:
            kinds = _ends(self.asked[key]) if key in self.asked else ()
            starts += [start | {key: kind} for start in starts for kind in kinds]
        for key, offered in self.asked.items():
            if key.partition(".")[0] in _FIXED_SECTIONS:
                hint = "trials are compared on the same data; `banach study` sweeps such a key"
                raise BanachError(f"cannot search over {key}", hint=hint, place="--vary")
            for value in _ends(offered):
                if not any(self.accepts(start | {key: value}) for start in starts):
                    self.spec({key: value})
        if len(starts) == 1 and not self._settings({}):
            hint = "give a setting with --vary, or other methods with --method"
            raise BanachError("no stage of this spec declares a setting to search", hint=hint)

    def _optimizers(self, changes: Changes) -> OneOf | None:
        """All that are installed, unless none is needed or the user decides any of its settings."""
        if _any_within(self._taken, _OPTIMIZER) or not self.spec(changes).descends:
            return None
        return OneOf(tuple(self.registry.kinds("optimizer")))

    def _settings(self, changes: Changes) -> list[Setting]:
        """Those of the components that the spec has after `changes`."""
        spec = resolved(self.spec(changes), self.sampling)
        settings = [
            Setting(key, owner, declared, _value_of(spec, key))
            for key, owner, declared in _declared(spec)
            if key not in self._taken
        ]
        for key, offered in self.asked.items():
            if key not in _COMPONENT_KEYS and self.accepts(changes | {key: _ends(offered)[0]}):
                settings.append(Setting(key, None, offered, _value_of(spec, key)))
        return settings

    @property
    def _taken(self) -> set[str]:
        """The keys whose values or ranges the user has given."""
        return (self.asked.keys() - set(_COMPONENT_KEYS)) | self.fixed

    def accepts(self, changes: Changes) -> bool:
        """Whether the starting spec is valid with `changes`."""
        with suppress(SpecError):
            self.spec(changes)
            return True
        return False

    def with_methods(self, methods: Mapping[str, Mapping[str, Any]]) -> "Space":
        """With more methods, each given as a spec's sections. They bring their own recipes."""
        training = self.document.data.get("training") or {}
        for key in RECIPE_KEYS:
            if not _any_within(self.fixed, f"training.{key}"):
                training = _without(training, [key])
        more = {}
        for name, sections in methods.items():
            more[name] = {role: sections[role] for role in STAGES}
            more[name]["training"] = dict(sections.get("training") or {}) | training
            if sections.get("hardware"):
                own = self.document.data.get("hardware") or {}
                more[name]["hardware"] = sections["hardware"] | own
        return replace(self, methods={**self.methods, **more})


def _declared(spec: Spec) -> Iterable[tuple[str, str, Range]]:
    """Each key with a declared range, and the kind of component that it belongs to."""
    owners: dict[str, Any] = {role: getattr(spec, role) for role in STAGES}
    if spec.descends:
        owners[_OPTIMIZER] = spec.training.optimizer
        recipe = spec.training.objective.recipe(spec.approximator.recipe)
        rate, batch, kind = recipe.learning_rate, recipe.batch_size, spec.approximator.kind
        yield "training.learning_rate", kind, Between(rate / 5, 3.0 * rate)
        yield "training.batch_size", kind, Between(max(batch // 4, 1), 2 * batch)
    for prefix, owner in owners.items():
        for name, declared in owner.search_space(spec.problem).items():
            yield f"{prefix}.{name}", owner.kind, declared


def _any_within(keys: Iterable[str], section: str) -> bool:
    """Whether one of the `keys` is `section`, or lies under it."""
    return any(key == section or key.startswith(f"{section}.") for key in keys)


def _ends(offered: Range) -> tuple[Any, ...]:
    return offered.values if isinstance(offered, OneOf) else (offered.low, offered.high)


def _value_of(spec: Spec, key: str) -> Any:
    """A setting as a spec would write it. Of a component, that is its kind."""
    value: Any = spec
    for name in key.split("."):
        value = getattr(value, name, None)
    if isinstance(value, Component):
        return value.kind
    return list(value) if isinstance(value, tuple) else value


def _without(data: Any, path: list[str]) -> Any:
    if not isinstance(data, dict) or path[0] not in data:
        return data
    if len(path) == 1:
        return {name: part for name, part in data.items() if name != path[0]}
    return data | {path[0]: _without(data[path[0]], path[1:])}
