"""Finds the installed components, through the entry-point group `banach`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from typing import final

import pluggy

from banach.components.base import Component
from banach.errors import BanachError, suggest

#: Goes up when a change would break existing plugins. A plugin states its own as `BANACH_API`.
API_VERSION = 1

#: The decorator that marks a plugin's `banach_components` function.
hookimpl = pluggy.HookimplMarker("banach")


@final
class _Hooks:
    @pluggy.HookspecMarker("banach")
    def banach_components(self) -> Iterable[type[Component]]:
        """The plugin's component classes. Each one's base class gives its role."""
        raise NotImplementedError


@final
@dataclass(frozen=True)
class Registration:
    """A component class, with the name and version of the distribution that ships it."""

    component: type[Component]
    distribution: str
    version: str


@final
@dataclass(frozen=True)
class Registry:
    """The components that a spec may name.

    Attributes:
        entries: One for each component. No two have the same role and kind.
        faults: A line of text for each plugin or component that could not be used.
    """

    entries: tuple[Registration, ...] = ()
    faults: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Registration]:
        return iter(self.entries)

    def kinds(self, role: str) -> dict[str, type[Component]]:
        """The component classes of one role, by kind."""
        components = [entry.component for entry in self]
        return {component.kind: component for component in components if component.role == role}

    def entry(self, role: str, kind: object) -> Registration | None:
        """The entry of that role and kind, or None if there is none."""
        for entry in self:
            if entry.component.role == role and entry.component.kind == kind:
                return entry
        return None

    def find(self, role: str, kind: object) -> type[Component]:
        """The component class of that role and kind. If there is none, raise a `BanachError`."""
        entry = self.entry(role, kind)
        if entry is not None:
            return entry.component
        hint = suggest(kind, self.kinds(role), "installed kinds")
        if kind is None:
            raise BanachError(f"expected a kind of {role}, as a name or under 'kind'", hint=hint)
        hint = "; ".join([hint, "any other needs its plugin installed", *self.faults])
        raise BanachError(f"unknown {role} {kind!r}", hint=hint, key=("kind",))

    def including(self, *added: type[Component], distribution: str, version: str) -> "Registry":
        """This registry with more components. Where two share a kind, the first stays."""
        registry = self
        for component in added:
            holder = registry.entry(component.role, component.kind)
            if holder is None:
                entry = Registration(component, distribution, version)
                registry = replace(registry, entries=(*registry.entries, entry))
            else:
                registry = registry.with_fault(
                    f"{distribution}: its {component.role} {component.kind!r} is ignored, "
                    f"since {holder.distribution} has one of that kind"
                )
        return registry

    def with_fault(self, fault: str) -> "Registry":
        """This registry with one more line in its `faults`."""
        return replace(self, faults=(*self.faults, fault))


@cache
def installed() -> Registry:
    """The registry of all installed plugins, Banach's own included. It is made once."""
    return discover(metadata.entry_points(group="banach"))


def discover(entry_points: Iterable[metadata.EntryPoint]) -> Registry:
    """Load plugins one by one, so that a broken one does not keep the others from loading."""
    registry = Registry()
    for point in sorted(entry_points, key=_loading_order):
        distribution, version = _origin(point)
        try:
            components = _components_of(point.load())
            if distribution != "banach":  # this takes time, and tests cover Banach's own
                for component in components:
                    _check_usable(component)
            registry = registry.including(*components, distribution=distribution, version=version)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, BanachError) else f"{type(error).__name__}: {error}"
            registry = registry.with_fault(f"{distribution}: not loaded ({cause})")
    return registry


def _origin(point: metadata.EntryPoint) -> tuple[str, str]:
    """The name and version of the distribution that declares an entry point."""
    return (point.dist.name, point.dist.version) if point.dist else (point.name, "")


def _loading_order(point: metadata.EntryPoint) -> tuple[bool, str, str]:
    """Banach's own come first, so that no plugin can change the meaning of a built-in kind."""
    distribution, version = _origin(point)
    return distribution != "banach", distribution, version


def _components_of(plugin: object) -> list[type[Component]]:
    targeted = getattr(plugin, "BANACH_API", API_VERSION)
    if targeted != API_VERSION:
        raise BanachError(f"it is for plugin API {targeted}, and this Banach has API {API_VERSION}")
    manager = pluggy.PluginManager("banach")
    manager.add_hookspecs(_Hooks)
    manager.register(plugin)
    components = [component for found in manager.hook.banach_components() for component in found]
    if not components:
        raise BanachError("it has no `banach_components` hook, marked @hookimpl, that returns any")
    return components


def _check_usable(component: type[Component]) -> None:
    if not hasattr(component, "kind"):
        raise BanachError(f"{component!r} is not a component class with a `kind`")
    missing = getattr(component, "__abstractmethods__", None)
    if missing:
        raise BanachError(f"{component.__name__} lacks {', '.join(sorted(missing))}")
    # Settings are compiled on first use. A fault in them must show now, not in `banach schema`.
    component.model_json_schema()
