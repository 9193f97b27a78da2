import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from banach.spec.bundled import bundled_specs


def test_the_wheel_finds_its_bundled_specs_outside_the_checkout(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parents[1]))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    ZipFile(wheel).extractall(tmp_path)
    script = "from banach.spec.bundled import bundled_specs as b; print(*b().values(), sep='\\n')"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    expected = [tmp_path / "banach" / "specs" / path.name for path in bundled_specs().values()]
    assert list(map(Path, found.splitlines())) == expected
