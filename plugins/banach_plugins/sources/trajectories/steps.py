from dataclasses import dataclass
from typing import Self, final

import numpy as np

from banach import BanachError
from banach.components import Problem, parts_of
from banach.data import Functions, Pairs
from banach.errors import under_key
from banach.io import read_functions
from banach_plugins.sources.trajectories import Trajectories

_ENOUGH_TRAJECTORIES = 5


@final
@dataclass(frozen=True)
class Steps:
    training: Pairs
    test: Pairs
    #: The test pairs' trajectories, step by step.
    test_states: list[Functions]

    @classmethod
    def read(cls, source: Trajectories, problem: Problem) -> Self:
        with under_key("states"):
            states, (count, times) = read_functions(
                parts_of(source.states),
                problem.input,
                leading=("sample", "time"),
                stream=source.stream,
            )
            if times < 2:
                raise BanachError(
                    "expected two or more times", hint="name the axis `time` in `axes`"
                )
        in_time = source.split == "time" if source.split else count < _ENOUGH_TRAJECTORIES
        numbers = np.arange(count * times).reshape(count, times)
        earlier = numbers[:, :-1].ravel()
        groups = earlier % times if in_time else earlier // times
        pairs = Pairs(states[earlier], states[earlier + 1], groups=groups, in_time=in_time)
        training, test = pairs.split(source.test, seed=source.seed)
        held = np.unique(test.groups if test.groups is not None else [])
        kept = numbers[:, held.min(initial=times) :] if in_time else numbers[held]
        return cls(training, test, [states[column] for column in kept.T] if len(test) else [])
