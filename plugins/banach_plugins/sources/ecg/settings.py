"""Settings of the synthetic ECG source."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Le

from banach import BanachError, Count, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import Real, Resolution
from banach_plugins.symmetries.settings import Negate

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.geometry import Floats

_LEAST_SECONDS = 1
_MOST_SECONDS = 60
_MOST_DECIBELS = 200


@final
class Ecg(GeneratedSource):
    """Synthetic fetal ECG: from one noisy abdominal lead to the mother's signal and the fetus's.

    Time is in seconds, and the mother's signal has a mean square near one. Each heartbeat is five
    Gaussian waves (McSharry et al., 2003). Every pair is a subject of its own, with its own
    waveforms and rates, so no subject is on both sides of a split.

    The input has one channel and the output two, on one axis of 1 to 60 seconds that is not
    periodic. With several `leads`, the output has the mother's signal in each, followed by the
    fetus's.
    """

    kind = "ecg"

    resolution: Resolution = 1000
    """Points in time. A fetal beat needs about 250 to the second."""
    signal_to_noise: tuple[Real, Real] = (0.0, 12.0)
    """The range of the mother's power over the noise's, in decibels. Noise spans 1 to 100 Hz."""
    fetal_power: Real = -9.0
    """The mean of the fetus's power over the mother's, in decibels. Its deviation is 2, or
    with `clinical` 5."""
    clinical: bool = False
    """Whether recordings vary as real ones do. Each lead then has its own shapes and its own
    strength of the fetus. Its noise is bursts of muscle activity, a wandering baseline and mains
    hum. Use it for a model that is to read real recordings."""
    leads: Annotated[Count, Le(32)] = 1
    """The number of abdominal leads. More than one need `clinical`."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return (Negate(),)

    def check(self, problem: Problem) -> None:
        lead, hearts = problem.input, problem.output
        axes = lead.domain.axes
        is_recording = (
            len(axes) == 1
            and not axes[0].periodic
            and _LEAST_SECONDS <= axes[0].length <= _MOST_SECONDS
        )
        has_channels = lead.channels == self.leads and hearts.channels == 2 * self.leads
        if not (is_recording and has_channels and lead.domain == hearts.domain):
            raise BanachError(
                f"expected one channel in and two out for each of the {self.leads} `leads`, over "
                f"{_LEAST_SECONDS} to {_MOST_SECONDS} "
                f"seconds that are not periodic, found {lead} and {hearts}",
                hint="`banach specs ecg` shows the spaces",
            )
        if self.leads > 1 and not self.clinical:
            message = "only clinical recordings have several leads"
            raise BanachError(message, hint="add `clinical: true`", key=("leads",))
        message = f"expected at most {_MOST_DECIBELS} decibels either way"
        if max(map(abs, self.signal_to_noise)) > _MOST_DECIBELS:
            raise BanachError(message, key=("signal_to_noise",))
        if abs(self.fetal_power) > _MOST_DECIBELS:
            raise BanachError(message, key=("fetal_power",))

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.sources.ecg.clinical import draw_recording
        from banach_plugins.sources.ecg.signals import draw_subject

        if self.clinical:
            return draw_recording(
                rng, input_grid, self.leads, self.signal_to_noise, self.fetal_power
            )
        return draw_subject(rng, input_grid, self.signal_to_noise, self.fetal_power)
