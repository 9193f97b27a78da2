from .arrays import (
    KnownArray as KnownArray,
    KnownArrays as KnownArrays,
    StoredArray as StoredArray,
    StoredArrays as StoredArrays,
    StoredPoints as StoredPoints,
    parts_of as parts_of,
)
from .claims import Case as Case, Claim as Claim
from .derivatives import Derivatives as Derivatives
from .learning import Task as Task
from .observers import Callback as Callback, Epoch as Epoch, Run as Run
from .phases import Draw as Draw, Phase as Phase
from .ranges import Between as Between, OneOf as OneOf, SearchSpace as SearchSpace
from .registry import Registry as Registry
from .sources import Problem as Problem, TrajectorySource as TrajectorySource
from .stages import Candidate as Candidate, Recipe as Recipe, Signature as Signature, Site as Site
