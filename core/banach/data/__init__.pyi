from .frames import Frames as Frames
from .functions import Functions as Functions
from .metrics import (
    NEGLIGIBLE as NEGLIGIBLE,
    field_errors as field_errors,
    ratio_to_mean as ratio_to_mean,
    relative_errors as relative_errors,
    squared_errors as squared_errors,
    typical_norm as typical_norm,
)
from .pairs import Pairs as Pairs
from .runs import Run as Run
from .streams import prefetched as prefetched
from .trajectories import Trajectories as Trajectories, Windows as Windows
from .window import Window as Window
