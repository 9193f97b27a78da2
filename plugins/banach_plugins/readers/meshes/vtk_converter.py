"""Converts a solver's files to VTU. It is a program of its own, since VTK can crash.

It takes a file and a folder. In the folder it writes INDEX.vtu for each time, and summary.json
with the times, the fields' names and the points of each named boundary.
"""

import json
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

#: The module and the class that read each suffix.
_EXODUS = ("vtkIOExodus", "vtkExodusIIReader")
_READERS = {
    ".foam": ("vtkIOGeometry", "vtkOpenFOAMReader"),
    ".e": _EXODUS,
    ".ex2": _EXODUS,
    ".exo": _EXODUS,
    ".case": ("vtkIOEnSight", "vtkGenericEnSightReader"),
    ".vtp": ("vtkIOXML", "vtkXMLPolyDataReader"),
    ".vts": ("vtkIOXML", "vtkXMLStructuredGridReader"),
}


def _vtk(module: str, name: str) -> Any:
    return getattr(import_module(f"vtkmodules.{module}"), name)


def _opened(path: Path) -> Any:
    """A reader with every field and every named boundary turned on."""
    suffix = path.suffix.lower()
    reader = _vtk(*_READERS[suffix])()
    if suffix == ".case":
        reader.SetCaseFileName(str(path))
    else:
        reader.SetFileName(str(path))
    reader.UpdateInformation()
    if suffix == ".foam":
        reader.CreateCellToPointOff()
        reader.Use64BitFloatsOn()
        reader.EnableAllPatchArrays()
    if _READERS[suffix] == _EXODUS:
        for kind in (reader.NODAL, reader.ELEM_BLOCK):
            reader.SetAllArrayStatus(kind, 1)
        for kind in (reader.NODE_SET, reader.SIDE_SET):
            for index in range(reader.GetNumberOfObjects(kind)):
                reader.SetObjectStatus(kind, index, 1)
        # The shape is the input, so it must not hold the displacement that is to be predicted.
        reader.ApplyDisplacementsOff()
        reader.GenerateObjectIdCellArrayOff()
    return reader


def _parts(data: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if data is not None and data.IsA("vtkMultiBlockDataSet"):
        for index in range(data.GetNumberOfBlocks()):
            label = data.GetMetaData(index).Get(data.NAME()) if data.HasMetaData(index) else None
            yield from _parts(data.GetBlock(index), label or f"{name}{index}")
    elif data is not None and data.GetNumberOfCells():
        yield name, data


def _field_names(part: Any) -> Iterator[str]:
    for fields in (part.GetPointData(), part.GetCellData()):
        yield from filter(None, map(fields.GetArrayName, range(fields.GetNumberOfArrays())))


def convert(path: Path, folder: Path) -> None:
    reader, times = _opened(path), []
    key = _vtk("vtkCommonExecutionModel", "vtkStreamingDemandDrivenPipeline").TIME_STEPS()
    if reader.GetOutputInformation(0).Has(key):
        times = list(reader.GetOutputInformation(0).Get(key))
    for index, time in enumerate(times or [0.0]):
        reader.UpdateTimeStep(time)
        parts = list(_parts(reader.GetOutputDataObject(0)))
        if not parts:
            sys.exit("VTK found no cells in it")
        dimensions = [part.GetCell(0).GetCellDimension() for _, part in parts]
        body = [
            part for (_, part), d in zip(parts, dimensions, strict=True) if d == max(dimensions)
        ]
        joined = _vtk("vtkFiltersCore", "vtkAppendFilter")()
        joined.SetMergePoints(len(body) > 1)
        for part in body:
            joined.AddInputData(part)
        writer = _vtk("vtkIOXML", "vtkXMLUnstructuredGridWriter")()
        writer.SetInputConnection(joined.GetOutputPort())
        writer.SetFileName(str(folder / f"{index}.vtu"))
        writer.SetDataModeToBinary()
        if not writer.Write():
            sys.exit("VTK could not convert it")
    tags = {
        name: [part.GetPoint(point) for point in range(part.GetNumberOfPoints())]
        for name, part in parts
        if not any(part is each for each in body)
    }
    fields = sorted({name for part in body for name in _field_names(part)})
    summary = {"times": times, "fields": fields, "tags": tags}
    (folder / "summary.json").write_text(json.dumps(summary), "utf-8")


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
