"""Joins the cases of two sets by their names."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.io.patterns import natural_order

Indices = NDArray[np.int_]

_SHOWN = 8

_log = logging.getLogger(__name__)


def case_names(labels: Any) -> list[str]:
    """Labels as text. A number reads the same whether it was stored as an integer or a float."""
    labels = np.asarray(labels)
    if labels.dtype.kind == "f":
        return [str(int(each)) if each.is_integer() else f"{each:.7g}" for each in labels.tolist()]
    return [each.decode() if isinstance(each, bytes) else str(each) for each in labels]


def sorting(names: Sequence[str]) -> Indices:
    """The order of the cases by name. It does not depend on the order of a file's rows."""
    keys = [natural_order(name) for name in names]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), int)


def matching(
    names: Sequence[str],
    others: Sequence[str],
    sides: tuple[str, str],
    *,
    may_have_more: bool = False,
) -> Indices:
    """For each of `names`, the index of the same case among `others`.

    Names agree if they are equal; or equal but for case, spaces, a file's suffix and leading zeros;
    or equal once what all names on a side begin and end with is left out, as for a_7 and u_7.

    Args:
        names: The first side's case names.
        others: The second side's.
        sides: What to call the two sides in a message.
        may_have_more: Whether `others` may hold further cases, which are then named in the log.

    Raises:
        BanachError: If a case has no partner, or more than one.
    """
    if list(names) == list(others):
        return np.arange(len(names))
    for side, each in zip(sides, (names, others), strict=True):
        _check_distinct(each, side)
    readings: tuple[Callable[[Sequence[str]], list[str]], ...] = (list, _plain, _varying_parts)
    attempts = [(read(names), read(others)) for read in readings]
    # A file such as plate_007 may be the row 7, however few files there are to compare.
    attempts.append((_numbers(names), _numbers(others)))
    attempts = [pair for pair in attempts if all(len(set(keys)) == len(keys) for keys in pair)]
    keys, other_keys = max(attempts, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    if set(keys) < set(other_keys) and may_have_more:
        unused = _without_partner(others, other_keys, keys)
        _log.warning("These cases are only in %s, and are not used: %s.", sides[1], _listed(unused))
    if set(keys) == set(other_keys) or (set(keys) < set(other_keys) and may_have_more):
        index_of = {key: index for index, key in enumerate(other_keys)}
        return np.array([index_of[key] for key in keys])
    alone = _without_partner(names, keys, other_keys), _without_partner(others, other_keys, keys)
    if _differ_by_slips(keys, other_keys):
        pairs = ", ".join(f"{first!r} and {second!r}" for first, second in zip(*alone, strict=True))
        _log.warning("These are in the same rows, and are taken to be one case each: %s.", pairs)
        return np.arange(len(names))
    found = [
        f"{_listed(each)} only in {side}" for side, each in zip(sides, alone, strict=True) if each
    ]
    raise BanachError(
        f"some cases have no partner: {'; '.join(found)}",
        hint="add or remove them, or make their names agree; if the cases are in the same order "
        "whatever their names, set data.join to order",
        key=("join",),
    )


def _check_distinct(names: Sequence[str], side: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise BanachError(
            f"several cases in {side} have the same name: {_listed(repeated)}",
            hint="give each case a name of its own, or set data.join to order",
            key=("join",),
        )


def _without_partner(names: Sequence[str], keys: list[str], other_keys: list[str]) -> list[str]:
    known = set(other_keys)
    return [name for name, key in zip(names, keys, strict=True) if key not in known]


def _plain(names: Sequence[str]) -> list[str]:
    keys = []
    for name in names:
        key = re.sub(r"\.[a-z][a-z0-9]{1,4}$", "", name.casefold())
        key = re.sub(r"(?<![\d.])0+(?=\d)", "", key)
        keys.append(re.sub(r"(?<!\d)[\s_]+|[\s_]+(?!\d)", "", key))
    return keys


def _numbers(names: Sequence[str]) -> list[str]:
    """The numbers in each name, if the names differ in nothing else."""
    keys = _plain(names)
    if len({re.sub(r"\d+", "#", key) for key in keys}) > 1:
        return keys
    return [" ".join(re.findall(r"\d+", key)) or key for key in keys]


def _varying_parts(names: Sequence[str]) -> list[str]:
    if len(names) < 2:
        return _plain(names)
    # A number is one token, so that a_10 and u_20 do not both become 0.
    tokens = [re.findall(r"\d+(?:\.\d+)?|.", key) for key in _plain(names)]
    start = _shared_start(tokens)
    end = _shared_start([each[start:][::-1] for each in tokens])
    return ["".join(each[start : len(each) - end]) for each in tokens]


def _shared_start(lists: list[list[str]]) -> int:
    """How many items all the lists begin with."""
    columns = zip(*lists, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))


def _differ_by_slips(keys: list[str], other_keys: list[str]) -> bool:
    """Whether nearly all rows agree, and the rest but for a letter dropped inside a long name."""
    if len(keys) != len(other_keys):
        return False
    unequal = [pair for pair in zip(keys, other_keys, strict=True) if pair[0] != pair[1]]
    return 10 * len(unequal) <= len(keys) and all(_lacks_a_letter(*pair) for pair in unequal)


def _lacks_a_letter(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    inside = (i for i in range(1, len(longer) - 1) if longer[i - 1 : i + 2].isalpha())
    return len(shorter) >= 6 and any(longer[:i] + longer[i + 1 :] == shorter for i in inside)


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(repr, names[:_SHOWN]))
    return shown if len(names) <= _SHOWN else f"{shown} and {len(names) - _SHOWN} more"
