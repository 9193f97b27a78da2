from .alignment import Aligned as Aligned, align as align, read_functions as read_functions
from .axes import is_unnamed as is_unnamed, within_samples as within_samples
from .cache import cached_samples as cached_samples
from .cases import sorting as sorting
from .coordinates import as_elapsed as as_elapsed
from .entries import entries_in as entries_in, find_entry as find_entry, read_array as read_array
from .known import Known as Known
from .lazy import LazyEntries as LazyEntries, Read as Read, lazy_array as lazy_array
from .memory import InMemory as InMemory
from .memory_runs import RunsInMemory as RunsInMemory
from .opening import LabelledArray as LabelledArray
from .pairing import pair as pair, subsampled as subsampled, with_labels_of as with_labels_of
from .points import LabelledPoints as LabelledPoints
from .recorded import RecordedTrajectories as RecordedTrajectories
from .roles import (
    Entry as Entry,
    Unreadable as Unreadable,
    is_mesh_file as is_mesh_file,
    is_on_mesh as is_on_mesh,
)
from .screening import roughness as roughness
from .shapes import features_of as features_of
from .trajectories import align_runs as align_runs, read_trajectories as read_trajectories
from .writing import (
    case_chunks as case_chunks,
    result_chunks as result_chunks,
    write_result as write_result,
)
