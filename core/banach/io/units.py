"""Compares declared units. Nothing is converted: data in other units are refused."""

import re
from collections import Counter

from banach.errors import BanachError

_SYMBOLS = {
    "m": ("meter", "metre"),
    "km": ("kilometer", "kilometre"),
    "cm": ("centimeter", "centimetre"),
    "mm": ("millimeter", "millimetre"),
    "s": ("second", "sec"),
    "h": ("hour", "hr"),
    "d": ("day",),
    "kg": ("kilogram",),
    "K": ("kelvin", "degk"),
    "°C": ("celsius", "degc", "deg_c", "degree_c", "degrees_c", "degree_celsius"),
    "Pa": ("pascal",),
    "N": ("newton",),
    "W": ("watt",),
    "°": ("deg", "degree", "degree_north", "degrees_north", "degree_east", "degrees_east"),
}
_SYMBOL_OF = {name: symbol for symbol, names in _SYMBOLS.items() for name in names}
_FACTOR = re.compile(r"(/?)\s*([^\W\d]+|°C?)(?:\^|\*\*)?(-?\d)?[\s.*·]*")


def same_units(first: str, second: str) -> bool:
    """Whether two texts spell the same units, as `m/s` and `m s-1` do."""
    return _powers(first) == _powers(second)


def check_units(found: str, expected: str, what: str) -> None:
    """Refuse units that differ. If either side declares none, there is nothing to compare."""
    if found and expected and not same_units(found, expected):
        raise BanachError(
            f"{what} is in {found!r}, but the data that it must agree with are in {expected!r}",
            hint=f"convert it to {expected!r}, and declare those units",
        )


def _powers(units: str) -> object:
    """The power of each symbol, or the text itself if it is not a product of powers."""
    text = units.strip().replace("²", "2").replace("³", "3")
    if _FACTOR.sub("", text):
        return text
    powers: Counter[str] = Counter()
    for divides, name, exponent in _FACTOR.findall(text):
        word = name.lower()
        symbol = _SYMBOL_OF.get(word) or _SYMBOL_OF.get(word.removesuffix("s")) or name
        powers[symbol] += int(exponent or 1) * (-1 if divides else 1)
    return powers
