"""`Choice[Role]`: a setting whose value is any installed component of one role."""

from typing import Annotated, Any, TypeAlias, TypeVar, final

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from banach.components.base import Component
from banach.components.registry import installed
from banach.errors import BanachError


@final
class _FromRegistry:
    """Tells Pydantic to read `name` or `{kind: name, ...}` as the component of that kind."""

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
                # Pydantic collects a ValueError, and so reports it with the spec's other errors.
                raise ValueError(error) from None
            if not issubclass(chosen, base):
                kinds = registry.kinds(base.role).items()
                hint = f"use one of: {', '.join(k for k, each in kinds if issubclass(each, base))}"
                raise ValueError(BanachError(f"'{chosen.kind}' cannot be used here", hint=hint))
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


_Role = TypeVar("_Role", bound=Component)

#: `Choice[Encoder]` is a setting whose value is any installed encoder.
Choice: TypeAlias = Annotated[_Role, _FromRegistry()]
