from .components.base import Component as Component
from .components.choice import Choice as Choice
from .components.learning import Loss as Loss, Objective as Objective, Optimizer as Optimizer
from .components.observers import Callback as Callback, Observer as Observer
from .components.registry import hookimpl as hookimpl, installed as installed
from .components.sources import Source as Source, Symmetry as Symmetry
from .components.stages import Approximator as Approximator, Decoder as Decoder, Encoder as Encoder
from .errors import (
    BanachError as BanachError,
    BlowUpError as BlowUpError,
    RefusalError as RefusalError,
    SpecError as SpecError,
)
from .geometry.grids import Grid as Grid
from .geometry.interpolation import resample as resample
from .geometry.point_sets import PointSet as PointSet
from .geometry.sampled import Sampled as Sampled
from .io.generated import GeneratedSource as GeneratedSource
from .io.generated_runs import GeneratedTrajectories as GeneratedTrajectories
from .io.roles import Reader as Reader, Writer as Writer
from .model.model import Model as Model, diagnose as diagnose, evaluate as evaluate, load as load
from .model.scores import ResidualScore as ResidualScore, Score as Score
from .nn.layers import Fitted as Fitted, Normaliser as Normaliser, Pointwise as Pointwise
from .nn.modules import (
    ApproximatorModule as ApproximatorModule,
    DecoderModule as DecoderModule,
    EncoderModule as EncoderModule,
)
from .nn.rematerialisation import rematerialised as rematerialised
from .operator.operator import Operator as Operator
from .runtime.hosts import join_hosts as join_hosts
from .runtime.refusals import raising_refusals as raising_refusals, refuse_if as refuse_if
from .settings import Count as Count, Settings as Settings, Size as Size
from .spaces.types import Field as Field, Particles as Particles, Vector as Vector
from .spec.loading import load_spec as load_spec
from .spec.model import Spec as Spec
from .spec.schema import json_schema as json_schema
from .tools.check.law import Law as Law
from .tools.check.runner import check as check, check_model as check_model
from .tools.experiments.comparison import compare as compare
from .tools.experiments.sweeps import study as study
from .tools.tune.search import tune as tune
from .training.compilation import compile_spec as compile_spec
from .training.run import train as train
