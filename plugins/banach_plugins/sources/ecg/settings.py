from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import BanachError, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import Real, Resolution
from banach_plugins.symmetries.settings import Negate

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.geometry import Floats

_SECONDS = 1, 60


@final
class Ecg(GeneratedSource):
    """Synthetic fetal ECG: from one noisy abdominal lead to the mother's signal and the fetus's.

    Time is in seconds, and the mother's signal has a mean square near one. Each heartbeat is five
    Gaussian waves (McSharry et al., 2003). Every pair is a subject of its own, with its own
    waveforms and rates, so no subject is on both sides of a split.
    """

    kind = "ecg"

    resolution: Resolution = 1000
    """Points in time. A fetal beat needs about 250 to the second."""
    signal_to_noise: tuple[Real, Real] = (0.0, 12.0)
    """The range of the mother's power over the noise's, in decibels. Noise spans 1 to 100 Hz."""
    fetal_power: Real = -9.0
    """The mean of the fetus's power over the mother's, in decibels. Its deviation is 2."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return (Negate(),)

    def check(self, problem: Problem) -> None:
        lead, hearts = problem.input, problem.output
        fits = lead.domain == hearts.domain and (lead.channels, hearts.channels) == (1, 2)
        spans = [
            not a.periodic and _SECONDS[0] <= a.length <= _SECONDS[1] for a in lead.domain.axes
        ]
        if not fits or spans != [True]:
            raise BanachError(
                f"expected one channel in and two out, over {_SECONDS[0]} to {_SECONDS[1]} seconds "
                f"that are not periodic, found {lead} and {hearts}",
                hint="`banach specs ecg` shows the spaces",
            )
        for name, decibels in (
            ("signal_to_noise", self.signal_to_noise),
            ("fetal_power", [self.fetal_power]),
        ):
            if max(map(abs, decibels)) > 200:
                raise BanachError("expected at most 200 decibels either way", key=(name,))

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.sources.ecg.signals import draw_subject

        return draw_subject(self, rng, input_grid)
