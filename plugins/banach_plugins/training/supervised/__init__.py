from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import Objective

if TYPE_CHECKING:
    from banach import Lesson, Phase


@final
class Supervised(Objective):
    """Trains all three stages on the mean relative error of the output function."""

    kind = "supervised"

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.phase import supervised_phase

        return (supervised_phase(lesson),)
