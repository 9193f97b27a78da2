"""Writes a rollout on a mesh as a series for ParaView: a .pvd file, and a .vtu for each step."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import xarray as xr

from banach.errors import BanachError
from banach.io.entries import reader_for
from banach.io.mesh_results import as_viewers_expect, by_mesh, mesh_files, targets_on_meshes
from banach.io.results import ResultLayout
from banach.io.storage import naming_failures

_STEP_FILE = re.compile(r"step_\d+\.vtu")


def series_targets(layout: ResultLayout, out: Path) -> list[Path]:
    """Each run's .pvd file: `out` itself for one run, or else files in the folder `out`."""
    if out.suffix.lower() != ".pvd":
        return targets_on_meshes(layout, out)
    if len(mesh_files(layout)) > 1 or layout.steps is None:
        message = "a .pvd file holds the steps of one run"
        raise BanachError(message, hint="give --steps, or the name of a folder", place="--out")
    return [out]


def step_files(series: Path) -> list[Path]:
    """The files that an earlier rollout wrote for a .pvd file, and that a new one replaces."""
    files = _steps_folder(series).glob("*.vtu")
    return sorted(file for file in files if _STEP_FILE.fullmatch(file.name))


def write_mesh_series(result: xr.Dataset, layout: ResultLayout, out: Path) -> list[Path]:
    """Write each run's series, with the predicted fields and their bounds alone on its mesh."""
    targets = series_targets(layout, out)
    for (file, run, count, location), target in zip(by_mesh(result, layout), targets, strict=True):
        times = run[layout.time_dimension].values
        if "start_time" in run.coords:
            times = times + run["start_time"].values
        names = [f"step_{step:06d}.vtu" for step in range(1, len(times) + 1)]
        folder = _steps_folder(target)
        with naming_failures(target):
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".banach-", dir=folder) as work:
                for step, name in enumerate(names):
                    state = run.drop_vars("unusual").isel({layout.time_dimension: step})
                    fields = {
                        str(key): as_viewers_expect(variable.values[:count], layout)
                        for key, variable in state.items()
                    }
                    reader_for(file).add_fields(
                        file, Path(work, name), fields, location, alone=True
                    )
                listed = {f"{folder.name}/{name}": t for name, t in zip(names, times, strict=True)}
                _write_collection(Path(work, target.name), listed)
                # The old list goes first, so that it never names the steps of two rollouts.
                for old in (target, *step_files(target)):
                    old.unlink(missing_ok=True)
                for name in names:
                    Path(work, name).replace(folder / name)
                Path(work, target.name).replace(target)
    return targets


def _steps_folder(series: Path) -> Path:
    return series.with_name(f"{series.stem}_steps")


def _write_collection(path: Path, times: dict[str, float]) -> None:
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection = ElementTree.SubElement(root, "Collection")
    for file, time in times.items():
        ElementTree.SubElement(collection, "DataSet", timestep=f"{time:.15g}", part="0", file=file)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
