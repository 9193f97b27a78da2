"""What every method of solving gives back: values with an estimate of their error.

A method takes an equation, initial data, a query and a tolerance. It gives a `Solution`, or raises
a `RefusalError`, upon which the next method is tried.
"""

from dataclasses import dataclass
from typing import final

from banach import BanachError
from banach.geometry import Floats


@final
@dataclass(frozen=True)
class Solution:
    """u at the points of a query, at one time.

    Attributes:
        values: Of the query's shape.
        error: An estimate of their error: one number for all points, or one for each.
        method: How they were found, in a few words.
        gradient: ∇u, of shape (dimension, *query.shape), if the method has it at no further cost.
        warning: What the user must be told about this solution.
    """

    values: Floats
    error: Floats | float
    method: str
    gradient: Floats | None = None
    warning: str = ""


@final
class UnusableDataError(BanachError):
    """Initial data that no method should solve from, such as values that are not finite."""
