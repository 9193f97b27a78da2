"""The file that says what a saved model is, and vouches for its other files."""

import hashlib
from pathlib import Path
from typing import Self, final

from pydantic import BaseModel, ValidationError

from banach.components.base import components_in
from banach.components.registry import Registry
from banach.errors import BanachError
from banach.model.replacing import current_file
from banach.spec.model import Spec

FORMAT_VERSION = 2

MANIFEST = "manifest.json"
SPEC = "resolved-spec.json"
WEIGHTS = "weights.safetensors"
TRAINING_SET = "training-set.safetensors"
HISTORY = "history.csv"
CHECKPOINT = "checkpoint.safetensors"
BUDGET = "error-budget.png"
FILES = (MANIFEST, SPEC, WEIGHTS, TRAINING_SET, HISTORY, CHECKPOINT)
#: Made from a model, and wrong for any that replaces it.
DERIVED = ("report.html", BUDGET, "model.mlirbc", "model.onnx", "rollout.mlirbc", "rollout.onnx")


@final
class Plugin(BaseModel):
    """A distribution that the model needs, as it was when the model was saved."""

    version: str
    #: The role and kind of each of its components that the model uses.
    components: list[tuple[str, str]]


class _Versioned(BaseModel):
    format_version: int


@final
class Manifest(_Versioned):
    """The content of manifest.json."""

    #: False for the best weights of a run that was interrupted or diverged.
    finished: bool
    plugins: dict[str, Plugin]
    types: list[str]
    training_samples: int
    #: Fitting and descent, without compilation.
    training_seconds: float
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    sha256: dict[str, str]
    #: Where each data file was, by its key in the spec. The spec's own paths are relative.
    data_files: dict[str, str] = {}
    #: False if the spec's data were changed after training.
    has_own_data: bool = True
    #: Why the model has no prediction intervals, if it has none.
    uncalibrated: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The manifest of the model in `folder`."""
        if not current_file(folder, MANIFEST).is_file():
            unfinished = (folder / CHECKPOINT).is_file()
            raise BanachError(
                "training has not finished" if unfinished else f"not a saved model: no {MANIFEST}",
                hint="continue it with `banach train --resume`"
                if unfinished
                else "give the folder that `banach train --out` wrote",
                place=str(folder),
            )
        text = current_file(folder, MANIFEST).read_bytes()
        try:
            version = _Versioned.model_validate_json(text).format_version
            if version > FORMAT_VERSION:
                raise BanachError(
                    f"saved by a newer Banach, in format {version}; this reads {FORMAT_VERSION}",
                    hint="upgrade Banach",
                    place=str(folder),
                )
            return cls.model_validate_json(text)
        except ValidationError:
            raise damaged(folder, f"{MANIFEST} is not a valid manifest") from None

    def verified(self, folder: Path, name: str) -> bytes:
        """The content of one of the model's files."""
        file = current_file(folder, name)
        if not file.is_file():
            raise damaged(folder, f"{name} is missing")
        content = file.read_bytes()
        if digest(content) != self.sha256.get(name):
            raise damaged(folder, f"{name} does not match its hash in {MANIFEST}")
        return content

    def check_plugins(self, registry: Registry, folder: Path) -> None:
        """Refuse a model that uses a component which is not installed."""
        for distribution, plugin in self.plugins.items():
            for role, kind in plugin.components:
                if registry.entry(role, kind) is None:
                    install = f"install {distribution} (it was saved with {plugin.version})"
                    raise BanachError(
                        f"the model needs the {role} {kind!r} from the plugin {distribution}",
                        hint="; ".join([install, *registry.faults]),
                        place=str(folder),
                    )


def plugins_of(spec: Spec) -> dict[str, Plugin]:
    """The distributions that a spec's components come from, by name."""
    plugins: dict[str, Plugin] = {}
    for role, kind in sorted({(used.role, used.kind) for used in components_in(spec)}):
        if entry := spec.registry.entry(role, kind):
            plugin = plugins.setdefault(
                entry.distribution, Plugin(version=entry.version, components=[])
            )
            plugin.components.append((role, kind))
    return plugins


def files_in(folder: Path) -> list[Path]:
    """The files that hold the model in `folder`."""
    return [folder / name for name in FILES]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def damaged(folder: Path, cause: str) -> BanachError:
    """The error for a model whose files are not as they were saved."""
    return BanachError(
        f"the saved model is damaged: {cause}",
        hint="restore it from a copy or train it again; to change a setting, use --set",
        place=str(folder),
    )
