from .augmentation import (
    augment as augment,
    augment_window as augment_window,
    augmented as augmented,
)
from .relative_error import RelativeError as RelativeError
from .shuffling import shuffled_rows as shuffled_rows
from .subsets import random_points as random_points, random_subset as random_subset
