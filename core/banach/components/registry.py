"""Finds the installed components through the `banach` entry-point group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, final

import pluggy

from banach.errors import BanachError, suggest

if TYPE_CHECKING:
    from banach.components.base import Component

#: Raised when a change would break existing plugins. A plugin states its own as `BANACH_API`.
API_VERSION = 1

hookimpl = pluggy.HookimplMarker("banach")


@final
class _Hooks:
    @pluggy.HookspecMarker("banach")
    def banach_components(self) -> Iterable[type["Component"]]:
        """The plugin's component classes. Each one's base class gives its role."""
        raise NotImplementedError


@final
@dataclass(frozen=True)
class Registration:
    """A component class, and the distribution that ships it."""

    component: type["Component"]
    distribution: str
    version: str


@final
@dataclass(frozen=True)
class Registry:
    """The components on offer, and a line for each plugin that could not be used."""

    entries: tuple[Registration, ...] = ()
    faults: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Registration]:
        return iter(self.entries)

    def kinds(self, role: str) -> dict[str, type["Component"]]:
        return {e.component.kind: e.component for e in self if e.component.role == role}

    def entry(self, role: str, kind: object) -> Registration | None:
        return next((e for e in self if (e.component.role, e.component.kind) == (role, kind)), None)

    def find(self, role: str, kind: object) -> type["Component"]:
        if entry := self.entry(role, kind):
            return entry.component
        hint = suggest(kind, self.kinds(role), "installed kinds")
        if kind is None:
            raise BanachError(f"expected a kind of {role}, as a name or under 'kind'", hint=hint)
        hint = "; ".join([hint, "any other needs its plugin installed", *self.faults])
        raise BanachError(f"unknown {role} {kind!r}", hint=hint, key=("kind",))

    def including(self, *added: type["Component"], distribution: str, version: str) -> "Registry":
        """This registry with more components. Where two share a kind, the first stays."""
        registry = self
        for component in added:
            entries, faults = registry.entries, registry.faults
            if holder := registry.entry(component.role, component.kind):
                faults += (
                    f"{distribution}: its {component.role} {component.kind!r} is ignored, "
                    f"since {holder.distribution} has one of that kind",
                )
            else:
                entries += (Registration(component, distribution, version),)
            registry = Registry(entries, faults)
        return registry


def discover(entry_points: Iterable[metadata.EntryPoint]) -> Registry:
    """Load plugins one by one, so that a broken one costs only itself."""
    registry = Registry()
    # Banach's own come first, so that no plugin can change the meaning of a built-in kind.
    for point in sorted(entry_points, key=lambda p: (_origin(p)[0] != "banach", _origin(p))):
        distribution, version = _origin(point)
        try:
            components = _components(point.load(), thorough=distribution != "banach")
            registry = registry.including(*components, distribution=distribution, version=version)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, BanachError) else f"{type(error).__name__}: {error}"
            fault = f"{distribution}: not loaded ({cause})"
            registry = Registry(registry.entries, (*registry.faults, fault))
    return registry


def _components(plugin: object, *, thorough: bool) -> list[type["Component"]]:
    if (targeted := getattr(plugin, "BANACH_API", API_VERSION)) != API_VERSION:
        raise BanachError(f"it is for plugin API {targeted}, and this Banach has API {API_VERSION}")
    manager = pluggy.PluginManager("banach")
    manager.add_hookspecs(_Hooks)
    manager.register(plugin)
    components = [each for found in manager.hook.banach_components() for each in found]
    if not components:
        raise BanachError("it has no `banach_components` hook, marked @hookimpl, that returns any")
    # Settings are compiled on first use. A fault in them must show now, not in `banach schema`.
    for component in components if thorough else ():
        if not hasattr(component, "kind"):
            raise BanachError(f"{component!r} is not a component class with a `kind`")
        if missing := getattr(component, "__abstractmethods__", None):
            raise BanachError(f"{component.__name__} lacks {', '.join(sorted(missing))}")
        component.model_json_schema()
    return components


@cache
def installed() -> Registry:
    return discover(metadata.entry_points(group="banach"))


def _origin(point: metadata.EntryPoint) -> tuple[str, str]:
    return (point.dist.name, point.dist.version) if point.dist else (point.name, "")
