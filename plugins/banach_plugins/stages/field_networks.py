"""What the settings of all networks between two fields share."""

from typing import Annotated, Any

from annotated_types import MinLen
from pydantic import Tag

from banach import Approximator, BanachError, Field, Size
from banach.components import Site
from banach.settings import ONE_OR_LIST, Resolution

#: One number for all axes, or a list with one for each axis.
Sizes = Annotated[
    Annotated[Size, Tag("<one>")] | Annotated[tuple[Size, ...], MinLen(1), Tag("<list>")],
    ONE_OR_LIST,
]
Resolutions = Annotated[
    Annotated[Resolution, Tag("<one>")]
    | Annotated[tuple[Resolution, ...], MinLen(1), Tag("<list>")],
    ONE_OR_LIST,
]


class FieldNetwork(Approximator):
    """A network between two fields. It is as wide as its encoder makes it."""

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        return [f"encoder.width={2 * site.input.channels}", *super().enlargements(site)]


def check_one_for_each_axis(key: str, setting: int | tuple[int, ...] | None, space: Field) -> None:
    """Raise a `BanachError` if the setting `key` is a list of the wrong length."""
    if isinstance(setting, tuple) and len(setting) != space.domain.dimension:
        raise BanachError(
            f"expected one number, or one for each of the axes {', '.join(space.domain.names)}, "
            f"found {list(setting)}",
            key=(key,),
        )


def as_setting(by_axis: tuple[int, ...]) -> int | tuple[int, ...]:
    """One number if all axes have the same, and otherwise one for each axis."""
    return by_axis[0] if len(set(by_axis)) == 1 else by_axis
