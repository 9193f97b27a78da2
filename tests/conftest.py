import gc
import os
from pathlib import Path

import jax
import pytest
from typer.testing import CliRunner

import shape_checks
from banach.runtime.quick_compilation import prefer_quick_compilation

shape_checks.install("banach", "banach_plugins")
jax.config.update("jax_numpy_dtype_promotion", "strict")
prefer_quick_compilation()
# Tracing makes millions of objects, and collecting them at the usual rate slows it.
gc.set_threshold(50_000)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BANACH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def cli():
    """Runs a command, checks its exit status and gives the result."""
    from banach.cli.app import app  # only after the shape checks are installed

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return folder
