"""The JSON Schema of specs, with every installed component in it."""

from typing import Any

from pydantic.json_schema import models_json_schema

from banach.components.registry import Registry, installed
from banach.components.sources import Source
from banach.components.stages import STAGES
from banach.settings import Settings
from banach.spec.model import Spec

#: The roles for which a mapping may leave out `kind`, to adjust the default one.
_DEFAULTED = ("objective", "loss", "optimizer")


def json_schema(registry: Registry | None = None) -> dict[str, Any]:
    """The JSON Schema of specs, with which an editor can complete and check keys.

    Args:
        registry: The components to describe. By default, the installed ones.
    """
    registry = registry or installed()
    models: list[type[Settings]] = [Spec, *(entry.component for entry in registry)]
    references, generated = models_json_schema([(model, "validation") for model in models])
    definitions = generated["$defs"]
    names = {model: references[model, "validation"]["$ref"].rpartition("/")[2] for model in models}
    for role in dict.fromkeys(entry.component.role for entry in registry):
        kinds = {kind: names[component] for kind, component in registry.kinds(role).items()}
        definitions[role] = _union(role, kinds, definitions)

    root = definitions.pop(names[Spec])
    # Loading fills these in, with defaults that depend on other keys.
    root["required"] = [key for key in root["required"] if key not in ("output", "training")]
    root["required"] = [key for key in root["required"] if key not in STAGES]
    sources: Any = registry.kinds(Source.role)
    with_stages = [kind for kind, source in sources.items() if source.default_sections]
    root["if"] = {
        "properties": {"data": {"properties": {"kind": {"enum": with_stages}}, "type": "object"}}
    }
    root["else"] = {"required": list(STAGES)}
    del definitions["Training"]["required"]
    root["properties"]["$schema"] = {"type": "string"}
    output = {key: value for key, value in definitions["Space"].items() if key != "required"}
    output["description"] = root["properties"]["output"]["description"]
    root["properties"]["output"] = output
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **root,
        "title": "Banach spec",
        "$defs": definitions,
    }
    return dict(_linked(schema))


def _union(role: str, kinds: dict[str, str], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema of a role: a bare name, or a mapping whose `kind` selects its other keys.

    Args:
        role: The role, such as `encoder`.
        kinds: The name in `definitions` of each kind.
        definitions: The schemas of all settings. Each kind's gains the key `kind`.
    """
    bare = [kind for kind, name in kinds.items() if not definitions[name].get("required")]
    for kind, name in kinds.items():
        definitions[name]["properties"] = {
            "kind": {"const": kind},
            **definitions[name]["properties"],
        }
    mapping = {
        "type": "object",
        "required": [] if role in _DEFAULTED else ["kind"],
        "properties": {"kind": {"enum": list(kinds)}},
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]},
                "then": {"$ref": f"#/$defs/{name}"},
            }
            for kind, name in kinds.items()
        ],
    }
    return {"if": {"type": "string"}, "then": {"enum": bare}, "else": mapping}


def _linked(node: Any) -> Any:
    """Point each `Choice` at its role's union."""
    if isinstance(node, list):
        return [_linked(item) for item in node]
    if not isinstance(node, dict):
        return node
    linked = {key: _linked(value) for key, value in node.items() if key != "x-role"}
    if "x-role" in node:
        linked["$ref"] = f"#/$defs/{node['x-role']}"
    return linked
