"""Assembles the commands, and turns a user's mistake into a message and status 2."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import metadata
from typing import Annotated, Any, NoReturn

import typer

from banach.cli.check import check
from banach.cli.compare import compare
from banach.cli.compile import compile_
from banach.cli.diagnose import diagnose
from banach.cli.evaluate import evaluate
from banach.cli.export import export
from banach.cli.init import init
from banach.cli.inspect import inspect
from banach.cli.output import PrintableFormatter, print_error
from banach.cli.plugins import new, plugins
from banach.cli.predict import predict
from banach.cli.report import report
from banach.cli.specs import schema, specs, validate
from banach.cli.study import study
from banach.cli.train import train
from banach.errors import BanachError, SpecError
from banach.io.folders import cache_folder

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"banach {metadata.version('banach')}")
        raise typer.Exit


@app.callback()
def _banach(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn operators between function spaces. To begin: `banach train burgers`."""


def _leave(status: int) -> NoReturn:
    if "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized():
        # On its way out JAX would wait for the other processes, which are gone or wait for this.
        sys.stderr.flush()
        os._exit(status)
    raise typer.Exit(status) from None


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (BanachError, OSError, MemoryError) as error:
            for each in error.errors if isinstance(error, SpecError) else (error,):
                print_error(f"error: {each}")
            _leave(2)
        except KeyboardInterrupt:
            resume = " Repeat the command with --resume to continue." * ("resume" in arguments)
            print(f"Interrupted.{resume}", file=sys.stderr)
            _leave(130)

    return run


for _command in (
    inspect,
    init,
    validate,
    compile_,
    train,
    evaluate,
    predict,
    report,
    export,
    diagnose,
    study,
    compare,
    check,
    specs,
    schema,
):
    app.command(_command.__name__.rstrip("_"))(_reporting(_command))

_plugins = typer.Typer(invoke_without_command=True)
_plugins.callback()(_reporting(plugins))
_plugins.command()(_reporting(new))
app.add_typer(_plugins, name="plugins")


def _keep_compiled_programs() -> None:
    """Through the environment, so that JAX need not be imported, and the user's settings win."""
    with suppress(OSError):
        (folder := cache_folder() / "programs").mkdir(0o700, parents=True, exist_ok=True)
        if "JAX_COMPILATION_CACHE_DIR" not in os.environ and os.access(folder, os.W_OK):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def main() -> None:
    _keep_compiled_programs()
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("banach").setLevel(logging.INFO)
    app(prog_name="banach")
