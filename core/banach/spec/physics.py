"""The `physics` section, with the key that selects a plugin."""

from typing import final

from banach.components.choice import Choice
from banach.components.derivatives import Derivatives, suitable_derivatives
from banach.components.registry import Registry
from banach.components.sources import Problem
from banach.components.stages import Decoder
from banach.errors import under_key
from banach.physics.section import PhysicsSection
from banach.settings import Positive


@final
class PhysicsSettings(PhysicsSection):
    """The equations that the output obeys, in the names of the axes and the channels."""

    derivatives: Choice[Derivatives] | None = None
    """How the equations' derivatives are taken. By default, as suits them, the decoder and the
    mesh."""

    mismatch: Positive = 0.1
    """Training refuses if the physics asks to change the solved pairs by more than this share of
    their deviation, since it is then probably mistyped. It warns from a fifth of it."""

    def derivatives_for(
        self, problem: Problem, decoder: Decoder, registry: Registry
    ) -> Derivatives:
        """Those that the section names, or else the most suitable.

        Raises:
            BanachError: If they cannot give the equations' derivatives of this decoder.
        """
        with under_key("physics", "derivatives" if self.derivatives else "equations"):
            derivatives = self.derivatives or suitable_derivatives(problem, decoder, registry)
            derivatives.check(problem, decoder)
        return derivatives
