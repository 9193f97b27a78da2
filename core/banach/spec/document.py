"""YAML and JSON text as plain data that remembers the line of each key."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, final

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from banach.errors import BanachError, Key

MAX_BYTES = 64 * 1024
MAX_VALUES = 10_000
MAX_NESTING = 20


@final
@dataclass(frozen=True)
class Document:
    """A spec before validation.

    Attributes:
        data: Its sections, as plain mappings, lists and values.
        name: What errors call it, if they know no line.
        folder: Where its relative paths start from.
        places: Where each key was written: a file and line, or an option.
    """

    data: dict[str, Any]
    name: str = "spec"
    folder: Path = Path()
    places: dict[Key, str] = field(default_factory=dict)

    def place(self, key: Key) -> str:
        """Where `key` was written or, failing that, the nearest key that encloses it."""
        for length in range(len(key), -1, -1):
            if key[:length] in self.places:
                return self.places[key[:length]]
        return self.name

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give file and line to errors that name a key."""
        try:
            yield
        except BanachError as error:
            if error.key and not error.place:
                error.place = self.place(error.key)
            raise


def read_document(path: Path, *, folder: Path) -> Document:
    """Read a YAML or JSON file, whose relative paths start from `folder`."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    data, lines = parse(text, str(path))
    if not isinstance(data, dict):
        raise BanachError(
            "expected a mapping with the keys input, encoder, approximator, decoder and data",
            hint="`banach specs burgers` prints an example",
            place=f"{path}:1",
        )
    data.pop("$schema", None)  # how an editor finds the schema of a JSON file
    places = {key: f"{path}:{line}" for key, line in lines.items()}
    return Document(data, str(path), folder, places)


def parse(text: bytes, name: str) -> tuple[Any, dict[Key, int]]:
    """The data in YAML 1.2 `text`, of which JSON is a subset, and the line of each key."""
    if len(text) > MAX_BYTES:
        raise BanachError(
            f"larger than the limit of {MAX_BYTES // 1024} KiB",
            hint="a spec holds settings only; keep arrays in data files",
            place=name,
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_expansion(text, name)
            return _yaml().load(text), dict(_lines(_yaml().compose(text), ()))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        message = f"not valid YAML or JSON: {error.problem}"
        if error.context_mark:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        raise BanachError(
            message,
            hint="indent with spaces, close each bracket and quote, and write each key once",
            place=f"{name}:{mark.line + 1}",
        ) from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        first_line = str(error).partition("\n")[0]
        raise BanachError(
            f"not valid YAML or JSON: {first_line}",
            hint="save the spec as plain UTF-8 text",
            place=name,
        ) from None


def _yaml() -> YAML:
    return YAML(typ="safe", pure=True)


@final
@dataclass
class _Extent:
    """How many values a YAML node holds, and how deeply, once its aliases are written out."""

    anchor: str | None = None
    values: int = 1
    nesting: int = 0


def _check_expansion(text: bytes, name: str) -> None:
    """Refuse a short text whose aliases would make it huge, before it is expanded."""
    anchored: dict[str | None, _Extent] = {}
    open_collections = [_Extent()]
    for event in _yaml().parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append(_Extent(event.anchor))
            # An alias inside its own anchor would expand for ever.
            anchored[event.anchor] = _Extent(values=MAX_VALUES)
        elif isinstance(event, events.CollectionEndEvent | events.NodeEvent):
            if isinstance(event, events.CollectionEndEvent):
                item = open_collections.pop()
                anchored[item.anchor] = item
            elif isinstance(event, events.AliasEvent):
                item = anchored.get(event.anchor, _Extent())
            else:
                item = _Extent()
                anchored[event.anchor] = item
            parent = open_collections[-1]
            parent.values += item.values
            parent.nesting = max(parent.nesting, item.nesting + 1)
        place = f"{name}:{event.start_mark.line + 1}" if event.start_mark else name
        if len(open_collections) + open_collections[-1].nesting > MAX_NESTING + 2:
            raise BanachError(f"nested deeper than the limit of {MAX_NESTING} levels", place=place)
        if open_collections[-1].values > MAX_VALUES:
            message = f"expands past the limit of {MAX_VALUES} values"
            raise BanachError(message, hint="use fewer or smaller aliases", place=place)


def _lines(node: nodes.Node | None, key: Key) -> Iterator[tuple[Key, int]]:
    """The line of each key inside `node`, which is the value of `key`."""
    if node is not None and not key:
        yield key, node.start_mark.line + 1
    if isinstance(node, nodes.MappingNode):
        for name, value in node.value:
            inner = (*key, str(name.value))
            yield inner, name.start_mark.line + 1
            yield from _lines(value, inner)
    elif isinstance(node, nodes.SequenceNode):
        for index, item in enumerate(node.value):
            yield (*key, index), item.start_mark.line + 1
            yield from _lines(item, (*key, index))
