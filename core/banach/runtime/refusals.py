"""Lets compiled code refuse an input, where the alternative is a wrong number."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import equinox as eqx
from jaxtyping import ArrayLike

from banach.errors import BanachError, RefusalError

_T = TypeVar("_T")

# Only text survives the way out of a compiled program.
_REFUSAL = re.compile(r"Banach refuses: (.*)\n  hint: (.*)")


def refuse_if(value: _T, condition: ArrayLike, message: str, *, hint: str) -> _T:
    """`value`, unless any of `condition` holds. It works under `jit`, `vmap` and `grad`.

    The check runs only if the returned value is used. Under `vmap` both branches of a
    `lax.cond` run, so refuse outside it. Banach's own calls raise a `RefusalError`; from inside a
    caller's `jit`, JAX raises its runtime error with the same text.
    """
    text = f"Banach refuses: {message}\n  hint: {hint}\n"
    # EQX_ON_ERROR must not switch these checks off.
    checked: _T = eqx.error_if(value, condition, text, on_error="raise")
    return checked


@contextmanager
def raising_refusals() -> Iterator[None]:
    """Turn JAX's runtime error into the `RefusalError` that caused it, and log no traceback."""

    def is_unrelated(record: logging.LogRecord) -> bool:
        return not (record.exc_info and _REFUSAL.search(str(record.exc_info[1])))

    logger = logging.getLogger("jax._src.callback")
    logger.addFilter(is_unrelated)
    try:
        yield
    except BanachError:
        raise
    except (RuntimeError, ValueError) as error:
        # Equinox rewords JAX's error from a global, which another thread may have overwritten.
        if found := _REFUSAL.findall(f"{error}\n{error.__context__}"):
            message, hint = found[-1]
            raise RefusalError(message, hint=hint) from None
        raise
    finally:
        logger.removeFilter(is_unrelated)
