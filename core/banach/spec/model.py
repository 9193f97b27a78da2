"""A whole spec, validated."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import final

from pydantic import PrivateAttr, ValidationError

from banach.components.choice import Choice
from banach.components.derivatives import Derivatives
from banach.components.registry import Registry, installed
from banach.components.sources import Problem, Source
from banach.components.stages import Approximator, Decoder, Encoder
from banach.errors import BanachError, SpecError
from banach.runtime.hardware import Hardware
from banach.settings import Settings
from banach.spaces.types import Type
from banach.spec.document import Document
from banach.spec.inference import type_errors
from banach.spec.physics import PhysicsSettings
from banach.spec.space import Space
from banach.spec.step import Step
from banach.spec.training import Training


@final
class Spec(Settings):
    """An operator to learn, and how. Make one with `load_spec`, which checks its types."""

    input: Space
    """The space that the operator maps from."""
    output: Space
    """The space that it maps to. By default the input's; without a `domain`, on the input's."""
    encoder: Choice[Encoder]
    """Turns the input function into what the approximator reads."""
    approximator: Choice[Approximator]
    """Maps the encoded input to what the decoder needs."""
    decoder: Choice[Decoder]
    """Evaluates the output function at any points."""
    physics: PhysicsSettings | None = None
    """The equations and conditions that the output obeys."""
    data: Choice[Source]
    """Where samples come from."""
    step: Step | None = None
    """For trajectories, how the next state is made from what the stages give."""
    hardware: Hardware = Hardware()
    """Where, and in what precision, the operator runs."""
    training: Training
    """How the operator is trained."""

    _document: Document = PrivateAttr(default_factory=lambda: Document({}))
    _registry: Registry = PrivateAttr(default_factory=installed)

    @property
    def problem(self) -> Problem:
        """The two spaces, the source and the physics, without the method."""
        return Problem.of(self.input.type, self.output.type, self.data).with_physics(self.physics)

    @property
    def types(self) -> tuple[Type, Type, Type, Type]:
        """The input's type, then the type that each stage gives."""
        problem = self.problem
        encoded = self.encoder.output_type(problem)
        return problem.input, encoded, self.decoder.input_type(problem, encoded), problem.output

    @property
    def derivatives(self) -> Derivatives | None:
        """How the equations' derivatives are taken, if there are equations."""
        if self.physics is None or not self.physics.equations:
            return None
        return self.physics.derivatives_for(self.problem, self.decoder, self.registry)

    @property
    def descends(self) -> bool:
        """Whether any stage is trained by gradient descent, and not only fitted."""
        return any(stage.trainable for stage in (self.encoder, self.approximator, self.decoder))

    @property
    def registry(self) -> Registry:
        """Where the spec's components came from."""
        return self._registry

    @property
    def file(self) -> Path | None:
        """The file that it was read from, if any."""
        path = Path(self._document.name)
        return path if path.is_file() else None

    def with_training(self, **changes: object) -> "Spec":
        """A copy with some training settings changed. They are checked as a file's would be."""
        settings = dict(self.training) | changes
        try:
            training = Training.model_validate(settings, context={"registry": self.registry})
        except ValidationError as invalid:
            errors = [
                BanachError(error["msg"], key=("training", *error["loc"]))
                for error in invalid.errors()
            ]
        else:
            training.model_fields_set.intersection_update(
                self.training.model_fields_set | changes.keys()
            )
            changed = self.model_copy(update={"training": training})
            errors = type_errors(dict(changed), self.registry)
        if errors:
            raise SpecError(errors)
        return changed

    def locating(self) -> AbstractContextManager[None]:
        """Give this spec's file and line to errors that name a key."""
        return self._document.locating()
