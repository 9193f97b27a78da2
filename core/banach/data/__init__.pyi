from .functions import Functions as Functions
from .metrics import (
    NEGLIGIBLE as NEGLIGIBLE,
    relative_errors as relative_errors,
    typical_norm as typical_norm,
)
from .pairs import Pairs as Pairs
from .streams import prefetched as prefetched
