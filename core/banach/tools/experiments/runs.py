"""What `compare` and `study` share: checks before the runs, and a failure that loses no other."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jax

from banach.errors import BanachError
from banach.spec.files import check_not_read
from banach.spec.model import Spec


def check_experiment(results: list[Path], specs: Iterable[Spec], seeds: int) -> None:
    """Refuse an experiment with no runs, or whose `results` would replace a file that it reads."""
    if seeds < 1:
        raise BanachError(f"expected 1 or more, found {seeds}", place="--seeds")
    for spec in specs:
        check_not_read(results, spec, spec.file)
        if spec.physics is not None and not spec.data.has_test_pairs():
            hint = "an experiment compares errors, so give `data` some solved test cases"
            raise BanachError("no test output is known", hint=hint, key=("data",))


@contextmanager
def recording_failure(failures: dict[int, str], seed: int) -> Iterator[None]:
    """Put any error's text in `failures`, under `seed`, and go on."""
    try:
        yield
    except BanachError as error:
        failures[seed] = str(error)
    except Exception as error:  # even a plugin's fault
        failures[seed] = f"{type(error).__name__}: {error}"
    jax.clear_caches()  # each run's programs would otherwise stay in memory
