from .answers import Answer as Answer, Paths as Paths, Question as Question
from .applying import apply_to_all as apply_to_all
from .discretisation import Discretisation as Discretisation, Network as Network
from .operator import Operator as Operator, Predictor as Predictor
from .rollout import rollout as rollout, unroll as unroll
