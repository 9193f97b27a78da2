"""The type of a setting that is an expression."""

from typing import Annotated

from pydantic import BeforeValidator

#: The most characters of an expression that a program wrote, or that has many variables.
MAX_LENGTH = 20_000


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


#: An expression, which may be a bare number.
Text = Annotated[str, BeforeValidator(_number_as_text, json_schema_input_type=str | float)]
