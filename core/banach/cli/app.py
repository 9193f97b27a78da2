"""Assembles the commands, and turns a user's mistake into a message and status 2."""

import logging
import os
import sys
from collections.abc import Callable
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
from banach.cli.tune import tune
from banach.errors import BanachError, SpecError
from banach.io.folders import cache_folder
from banach.runtime.exhaustion import reporting_exhaustion
from banach.runtime.program_cache import keep_compiled_programs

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
            with reporting_exhaustion():
                command(**arguments)
        except (BanachError, OSError) as error:
            for each in error.errors if isinstance(error, SpecError) else (error,):
                print_error(f"error: {each}")
            _leave(2)
        except KeyboardInterrupt:
            message = "Interrupted."
            if arguments.get("overwrite") and "resume" in arguments:
                message += " To continue, repeat the command with --resume in place of --overwrite."
            elif "resume" in arguments:
                message += " Repeat the command with --resume to continue."
            print(message, file=sys.stderr)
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
    tune,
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


def main() -> None:
    """The `banach` command."""
    keep_compiled_programs(cache_folder() / "programs")
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("banach").setLevel(logging.INFO)
    app(prog_name="banach")
