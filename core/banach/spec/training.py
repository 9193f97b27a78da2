"""The `training` section of a spec."""

from typing import Literal, final

from banach.components.choice import Choice
from banach.components.learning import Loss, Objective, Optimizer
from banach.components.observers import Observer
from banach.settings import Count, Fraction, Positive, Seed, Settings


@final
class Training(Settings):
    """How the operator is trained. Where a default is not shown, the approximator chooses."""

    objective: Choice[Objective]
    """What is minimised."""
    loss: Choice[Loss]
    """The norm of each output field's relative error, and how much each field counts."""
    optimizer: Choice[Optimizer]
    """The update rule."""
    learning_rate: Positive
    """The peak rate, which is reached linearly over the first 5% of the run. In fine-tuning,
    the default is a twentieth of the approximator's."""
    schedule: Literal["cosine", "linear", "exponential", "plateau", "constant"] = "cosine"
    """How the rate then falls to zero: as a `cosine`, along a `linear` path, or linearly after a
    `plateau` that lasts until 70% of the run. `exponential` is the linear path times a factor that
    falls to a twentieth, and suits errors below 0.1%. A `constant` rate suits `averaging`."""
    averaging: Fraction = 0.0
    """Above 0, the model is a running mean of the weights, over about this share of the run."""
    epochs: Count | None = None
    """Passes over the training split. By default, small sets get more. A saved spec holds the
    number that was used."""
    minutes: Positive | None = None
    """A time budget, not counting compilation, to which the schedule is fitted. With `epochs`
    too, whichever ends first. The result then also depends on the machine's speed."""
    batch_size: Count
    """Samples in each step."""
    validation: Fraction = 0.05
    """The share of training samples held back to choose the best epoch. With 0, the last."""
    calibration: Fraction = 0.05
    """The share held back to calibrate prediction intervals: at least 9 samples, and none from a
    set of under 60. A generated source makes new ones instead. With 0, there are no intervals."""
    samples: Count | None = None
    """Train on only this many of the remaining samples, as a learning curve needs."""
    fit_share: Fraction = 0.0
    """Above 0, the encoder and decoder are fitted on this share of the training split, and all
    else on the rest, as the theory assumes with 0.5. By default, all on all of it."""
    augment: bool = True
    """Whether to transform each batch by the problem's symmetries."""
    frozen: tuple[Literal["encoder", "approximator", "decoder"], ...] = ()
    """The stages whose weights training leaves as they are, as in fine-tuning with `--from`."""
    parent: str | None = None
    """The hash of the model that was fine-tuned. Training fills this in; you never write it."""
    observers: tuple[Choice[Observer], ...] = ()
    """What watches the run, such as a log or early stopping."""
    seed: Seed = 0
    """Decides the initial weights, the validation split and the batches."""
    checkpoint_seconds: Positive = 10
    """The time between checkpoints."""
