"""The base of everything that a spec can set, and the kinds of value that settings take."""

import os
from pathlib import Path
from typing import Annotated

from annotated_types import Ge, Gt, Le, Lt
from pydantic import (
    AfterValidator,
    AllowInfNan,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
)

from banach.errors import BanachError
from banach.expressions import evaluate_constant


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


def _as_number(value: object) -> object:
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
    folder = (info.context or {}).get("folder", Path())
    return Path(folder, os.path.expanduser(path)).resolve()  # noqa: PTH111 (Path's may raise)


_WHOLE = BeforeValidator(_as_number)
_ARITHMETIC = BeforeValidator(_as_number, json_schema_input_type=float | str)

Count = Annotated[int, Ge(1), Le(10**8), _WHOLE]
Size = Annotated[int, Ge(1), Le(8192), _WHOLE]
Depth = Annotated[int, Ge(1), Le(64), _WHOLE]
Resolution = Annotated[int, Ge(2), Le(2**20), _WHOLE]
Seed = Annotated[int, Ge(0), Lt(2**31), _WHOLE]
Real = Annotated[float, AllowInfNan(False), _ARITHMETIC]
Positive = Annotated[float, Gt(0), AllowInfNan(False), _ARITHMETIC]
NonNegative = Annotated[float, Ge(0), AllowInfNan(False), _ARITHMETIC]
Fraction = Annotated[float, Ge(0), Lt(1), _ARITHMETIC]
SpecPath = Annotated[Path, AfterValidator(_beside_spec)]
