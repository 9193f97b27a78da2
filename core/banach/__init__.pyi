from .checking.examples import Smooth as Smooth, mesh_of as mesh_of, scattered as scattered
from .checking.rehearsal import rehearse as rehearse
from .checking.runner import (
    Search as Search,
    Verdict as Verdict,
    check as check,
    check_model as check_model,
)
from .checking.subjects import (
    Subject as Subject,
    assert_close as assert_close,
    values_of as values_of,
    with_values as with_values,
)
from .components.arrays import (
    Reader as Reader,
    StoredArray as StoredArray,
    StoredArrays as StoredArrays,
    parts_of as parts_of,
)
from .components.base import Choice as Choice, Component as Component
from .components.expressions import Expression as Expression
from .components.laws import Case as Case, Claim as Claim, Law as Law
from .components.learning import Loss as Loss, Objective as Objective, Optimizer as Optimizer
from .components.registry import Registry as Registry, hookimpl as hookimpl, installed as installed
from .components.settings import (
    Count as Count,
    Depth as Depth,
    Fraction as Fraction,
    NonNegative as NonNegative,
    Positive as Positive,
    Real as Real,
    Resolution as Resolution,
    Seed as Seed,
    Settings as Settings,
    Size as Size,
    SpecPath as SpecPath,
)
from .components.sources import Problem as Problem, Source as Source, Symmetry as Symmetry
from .components.stages import (
    Approximator as Approximator,
    Decoder as Decoder,
    Encoder as Encoder,
    Junction as Junction,
    Recipe as Recipe,
    Site as Site,
)
from .data.arrays import as_functions as as_functions, read_functions as read_functions
from .data.entries import Entry as Entry, read_array as read_array
from .data.functions import Functions as Functions
from .data.generated import GeneratedSource as GeneratedSource
from .data.metrics import (
    NEGLIGIBLE as NEGLIGIBLE,
    relative_errors as relative_errors,
    typical_norm as typical_norm,
)
from .data.pairs import Pairs as Pairs
from .data.screening import roughness as roughness
from .data.streams import prefetched as prefetched
from .diagnosis.findings import Diagnosis as Diagnosis, diagnose as diagnose
from .errors import (
    BanachError as BanachError,
    RefusalError as RefusalError,
    SpecError as SpecError,
    suggest as suggest,
    under_key as under_key,
)
from .experiments.comparison import compare as compare
from .experiments.sweeps import Study as Study, study as study
from .models.evaluation import Score as Score, evaluate as evaluate
from .models.hosts import join_hosts as join_hosts, own_rows as own_rows
from .models.modules import (
    ApproximatorModule as ApproximatorModule,
    DecoderModule as DecoderModule,
    EncoderModule as EncoderModule,
    Latents as Latents,
)
from .models.operator import Operator as Operator
from .models.saving import load as load, reloaded as reloaded
from .numerics.batching import rematerialised as rematerialised
from .numerics.interpolation import resample as resample
from .numerics.layers import Fitted as Fitted, Normaliser as Normaliser, Pointwise as Pointwise
from .numerics.meshes import (
    Cloud as Cloud,
    FixedMesh as FixedMesh,
    Floats as Floats,
    Grid as Grid,
    Mesh as Mesh,
    Points as Points,
    Sampled as Sampled,
    Sampling as Sampling,
    Value as Value,
    axis_fractions as axis_fractions,
    axis_weights as axis_weights,
)
from .numerics.products import rows_times as rows_times, weight_times as weight_times
from .numerics.refusals import raising_refusals as raising_refusals, refuse_if as refuse_if
from .progress import progress_bar as progress_bar
from .spaces.domains import Axis as Axis, Domain as Domain
from .spaces.layouts import check_order as check_order
from .spaces.types import (
    Field as Field,
    Form as Form,
    Layout as Layout,
    Particles as Particles,
    Type as Type,
    Vector as Vector,
)
from .spec.loading import load_spec as load_spec
from .spec.model import Spec as Spec
from .spec.schema import json_schema as json_schema
from .training.compilation import Compiled as Compiled, compile_spec as compile_spec
from .training.phases import Lesson as Lesson, Phase as Phase
from .training.run import train as train
