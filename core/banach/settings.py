"""The base of everything that a spec can set, and the kinds of value that settings take."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from annotated_types import Ge, Gt, Le, Lt
from pydantic import (
    AfterValidator,
    AllowInfNan,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Tag,
    ValidationInfo,
)

from banach.errors import BanachError
from banach.expressions import evaluate_constant


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys.

    Write each field's documentation as a docstring under it. Error messages, the JSON Schema and
    the reference all take it from there.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


def values_in(value: object) -> Iterator[object]:
    """The value itself, and every value inside it, through nested settings, tuples and lists."""
    yield value
    if isinstance(value, Settings):
        for _name, setting in value:
            yield from values_in(setting)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from values_in(item)


def _as_number(value: object) -> object:
    """Evaluate text such as `2*pi`. Pydantic checks any other value itself."""
    if isinstance(value, bool):
        raise ValueError(f"expected a number, found {str(value).lower()}")
    if not isinstance(value, str):
        return value
    try:
        return evaluate_constant(value)
    except BanachError as error:
        # Pydantic collects a ValueError, and so reports it with the file's other errors.
        raise ValueError(error) from None


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    """The absolute path, where a relative one starts from the spec's folder."""
    folder = (info.context or {}).get("folder", Path())
    return Path(folder, os.path.expanduser(path)).resolve()  # noqa: PTH111 (Path's may raise)


def _one_or_list(value: object) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<one>"


#: Chooses between the members of a union that are tagged `<one>` and `<list>`. A wrong value then
#: gives one error, and not one for each member.
ONE_OR_LIST = Discriminator(_one_or_list)

_WHOLE = BeforeValidator(_as_number)
_ARITHMETIC = BeforeValidator(_as_number, json_schema_input_type=float | str)

#: A number of things, such as samples or epochs.
Count = Annotated[int, Ge(1), Le(10**8), _WHOLE]
#: The same, where there may be none.
CountOrZero = Annotated[int, Ge(0), Le(10**8), _WHOLE]
#: The size of a layer or a basis.
Size = Annotated[int, Ge(1), Le(8192), _WHOLE]
#: A number of layers.
Depth = Annotated[int, Ge(1), Le(64), _WHOLE]
#: The number of points on an axis.
Resolution = Annotated[int, Ge(2), Le(2**20), _WHOLE]
#: The same for all axes, or a list with a number for each.
Resolutions = Annotated[
    Annotated[Resolution, Tag("<one>")] | Annotated[tuple[Resolution, ...], Tag("<list>")],
    ONE_OR_LIST,
]
#: The seed of a random generator.
Seed = Annotated[int, Ge(0), Lt(2**31), _WHOLE]
#: A finite number. This and the next three may be written as arithmetic, such as `2*pi`.
Real = Annotated[float, AllowInfNan(False), _ARITHMETIC]
Positive = Annotated[float, Gt(0), AllowInfNan(False), _ARITHMETIC]
NonNegative = Annotated[float, Ge(0), AllowInfNan(False), _ARITHMETIC]
#: A share, from 0 up to but not including 1.
Fraction = Annotated[float, Ge(0), Lt(1), _ARITHMETIC]
#: A file or folder, relative to the spec.
SpecPath = Annotated[Path, AfterValidator(_beside_spec)]
