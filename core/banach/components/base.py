"""What every plugin component is, and how a setting selects one."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, final

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from banach.components.registry import installed
from banach.errors import BanachError
from banach.settings import Settings


class Component(Settings):
    """The settings of one pluggable part.

    A base class sets `role`, and each final class sets the `kind` by which a spec names it.
    A plugin may define a role of its own in the same way.
    """

    role: ClassVar[str]
    kind: ClassVar[str]


@final
class _Chosen:
    """Reads `name` or `{kind: name, ...}` as the installed component of that kind."""

    def __get_pydantic_core_schema__(
        self, base: type[Component], handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        def choose(value: object, info: core_schema.ValidationInfo) -> Component:
            if isinstance(value, base):
                return value
            settings = dict(value) if isinstance(value, dict) else {"kind": value}
            context = info.context or {}
            registry = context.get("registry") or installed()
            try:
                chosen = registry.find(base.role, settings.pop("kind", None))
            except BanachError as error:
                raise ValueError(error) from None
            return chosen.model_validate(settings, context=context)

        def dump(component: Component, info: core_schema.SerializationInfo) -> dict[str, Any]:
            return {"kind": component.kind, **component.model_dump(mode=info.mode)}

        return core_schema.with_info_plain_validator_function(
            choose,
            metadata={"role": base.role},
            serialization=core_schema.plain_serializer_function_ser_schema(dump, info_arg=True),
        )

    def __get_pydantic_json_schema__(
        self, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        # The schema builder, which knows the registry, replaces this with the role's union.
        return {"x-role": schema["metadata"]["role"]}


_C = TypeVar("_C", bound=Component)

#: `Choice[Encoder]` is a setting whose value is any installed encoder.
Choice: TypeAlias = Annotated[_C, _Chosen()]


def components_in(value: object) -> Iterator[Component]:
    """Every component in some settings, however deeply nested."""
    if isinstance(value, Component):
        yield value
    if isinstance(value, Settings):
        value = tuple(setting for _, setting in value)
    if isinstance(value, tuple):
        for item in value:
            yield from components_in(item)
