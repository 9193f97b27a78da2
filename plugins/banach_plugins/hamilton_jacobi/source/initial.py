"""The three ways in which a spec gives initial data."""

from typing import TYPE_CHECKING, Annotated, final

from pydantic import BeforeValidator, Discriminator, Tag

from banach import BanachError, Settings, Size
from banach.errors import under_key
from banach.expressions import Expression
from banach.settings import ONE_OR_LIST, Fraction, NonNegative, Positive, Real, SpecPath
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.texts import Text

if TYPE_CHECKING:
    import numpy as np

_NumberOrRange = Annotated[
    Annotated[Real, Tag("<one>")] | Annotated[tuple[Real, Real], Tag("<list>")], ONE_OR_LIST
]


@final
class RandomFields(Settings):
    """Trigonometric polynomials with Gaussian coefficients and mean zero."""

    regularity: NonNegative = 2.0
    """Coefficients fall as (1 + |k|²)^−(regularity/2 + dimension/4). With many modes, the fields
    have about this many derivatives."""
    amplitude: Positive = 1.0
    """Each field is scaled until its largest slope or curvature is about this. A free particle's
    first caustic then comes near time 1 / amplitude, or later."""
    modes: Size = 3
    """The highest wavenumber on each axis."""


@final
class StoredFields(Settings):
    """Initial data in your own file. Solutions are computed on the same grid."""

    file: SpecPath
    """An npy or npz file, relative to the spec."""
    key: str | None = None
    """The array's name, if the file holds several."""
    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (sample, domain axes)."""
    test: Fraction = 0.2
    """The share of samples held out at random for testing."""


@final
class WrittenFields(Settings):
    """Initial data as an expression, which may have kinks."""

    expression: Text
    """u₀ in the axis names and the parameters, such as `norm(x - a, y) - 0.3`."""
    parameters: dict[str, _NumberOrRange] = {}  # noqa: RUF012 (Pydantic copies it)
    """For each other name, a number, or a range such as `[-0.5, 0.5]` from which each sample
    draws it."""

    def __hash__(self) -> int:
        return hash((self.expression, *self.parameters.items()))

    def drawn(self, rng: "np.random.Generator") -> tuple[tuple[str, float], ...]:
        """Each parameter's name, with its value for one sample."""
        return tuple(
            (name, rng.uniform(*value) if isinstance(value, tuple) else value)
            for name, value in self.parameters.items()
        )

    def check(self, domain: Domain) -> None:
        """Raise a `BanachError` unless the expression can be read on these axes."""
        for name, value in self.parameters.items():
            if name in domain.names:
                raise BanachError("a parameter has an axis's name", key=("parameters", name))
            if isinstance(value, tuple) and value[0] > value[1]:
                raise BanachError("expected a rising range", key=("parameters", name))
        with under_key("expression"):
            Expression(self.expression, (*domain.names, *self.parameters))


def _bare_expression(value: object) -> object:
    return {"expression": value} if type(value) in (str, int, float) else value


def _form(value: object) -> str:
    keys = type(value).model_fields if isinstance(value, Settings) else value
    for key in ("file", "expression"):
        if isinstance(keys, dict) and key in keys:
            return f"<{key}>"
    return "<random>"


InitialFields = Annotated[
    Annotated[RandomFields, Tag("<random>")]
    | Annotated[StoredFields, Tag("<file>")]
    | Annotated[WrittenFields, Tag("<expression>")],
    Discriminator(_form),
    BeforeValidator(
        _bare_expression, json_schema_input_type=Text | RandomFields | StoredFields | WrittenFields
    ),
]
