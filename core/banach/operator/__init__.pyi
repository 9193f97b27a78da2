from .applying import apply_to_all as apply_to_all
from .operator import Operator as Operator
from .rollout import rollout as rollout
