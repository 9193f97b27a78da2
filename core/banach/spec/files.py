"""The files that a spec reads, which no command may write over."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from banach.errors import BanachError
from banach.io.patterns import files_of, matches
from banach.settings import values_in


def paths_in(value: object) -> Iterator[Path]:
    """Every file or pattern that some settings name, however deeply nested."""
    return (each for each in values_in(value) if isinstance(each, Path))


def check_not_read(targets: Iterable[Path], *readers: object) -> None:
    """Refuse to write where something reads.

    Args:
        targets: The files that a command is about to write or remove.
        readers: Specs, whose data files count, and files or patterns that the command reads.
    """
    for target in targets:
        for source in paths_in(readers):
            if _is_read(target, source):
                raise BanachError(
                    f"{target} is also an input: the command, its spec or its model reads {source}",
                    hint="choose another name",
                    place="--out",
                )


def _is_read(target: Path, source: Path) -> bool:
    # A new file that fits a pattern would join the data the next time that they are read.
    if matches(source.resolve(), target.resolve()):
        return True
    if target.resolve() in source.resolve().parents or source.resolve() in target.resolve().parents:
        return True
    return target.exists() and any(f.exists() and f.samefile(target) for f in files_of(source))
