"""Drafts a short, commented spec."""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import Any

from banach.tools.draft.axes import Array, name_axes, sample_axes, trajectory_axes
from banach.tools.draft.selection import choose_method
from banach.tools.draft.spaces import Side, describe


def draft(
    inputs: Array, outputs: Array, folder: Path, minutes: float
) -> tuple[str, dict[str, float]]:
    """A spec to be saved in `folder`, and the errors that chose its method."""
    if (inputs.file, inputs.key) == (outputs.file, outputs.key):
        states = describe(inputs, trajectory_axes(inputs), ("sample", "time"))
        sides, data = {"input": states}, {"kind": "trajectories", "states": states.stored}
    else:
        sides = _two_sides(inputs, outputs)
        data = {"kind": "files"} | {name: side.stored for name, side in sides.items()}
    spaces = {name: side.space for name, side in sides.items()}
    method, errors = choose_method(spaces | {"data": data}, minutes)

    lines = ["# Drafted by `banach init`. `banach validate` checks it after any change."]
    for name, side in sides.items():
        if name == "input" or side.space != spaces["input"]:
            lines += [*_comment(" ".join(side.notes)), f"{name}: {_flow(side.space, folder)}"]
    tried = ", ".join(f"{name} {error:.2g}" for name, error in errors.items())
    lines += _comment(f"Errors in a quick cross-validation: {tried}.")
    lines += [f"{key}: {_flow(value, folder)}" for key, value in method.items()]
    lines += ["data:", *(f"  {key}: {_flow(value, folder)}" for key, value in data.items())]
    return "\n".join([*lines, "  test: 0.2  # the share held out for the score\n"]), errors


def _two_sides(inputs: Array, outputs: Array) -> dict[str, Side]:
    arrays = {"input": inputs, "output": outputs}
    orders = {
        name: name_axes(array, {axis: "sample"})
        for (name, array), axis in zip(arrays.items(), sample_axes(inputs, outputs), strict=True)
    }
    first, second = sides = [
        describe(arrays[name], order, ("sample",)) for name, order in orders.items()
    ]
    # Arrays of one shape are on one grid, though only one of them may wrap round.
    if inputs.entry.shape == outputs.entry.shape and first.space.get(
        "periodic"
    ) != second.space.get("periodic"):
        wrapping = max(sides, key=lambda side: bool(side.space.get("periodic")))
        if wrapping.space.get("periodic") is True:
            for side in sides:
                side.space |= {
                    "domain": wrapping.space["domain"],
                    "grid": wrapping.space.get("grid", "left"),
                }
    return {"input": first, "output": second}


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 98)]


def _flow(value: Any, folder: Path) -> str:
    """YAML on one line. Text is quoted unless it is a plain name."""
    if isinstance(value, dict):
        items = (
            f"{_flow(k, folder)}: {_flow(v, folder)}" for k, v in value.items() if v is not None
        )
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list):
        return f"[{', '.join(_flow(item, folder) for item in value)}]"
    if isinstance(value, Path):
        value = Path(os.path.relpath(value.resolve(), folder.resolve())).as_posix()
    plain = isinstance(value, str) and re.fullmatch(r"(\.\./)*[A-Za-z_][\w./-]*", value, re.ASCII)
    if plain and value.lower() not in ("true", "false", "null"):
        return str(value)
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False
    )
