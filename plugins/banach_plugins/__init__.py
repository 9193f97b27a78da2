"""Banach's built-in components. They register as any third party's would."""

from banach import Component, hookimpl
from banach.io import InMemory, RunsInMemory
from banach_plugins.derivatives.automatic.settings import Automatic
from banach_plugins.derivatives.differences.settings import Differences, Spectral
from banach_plugins.derivatives.fluxes.settings import Fluxes
from banach_plugins.derivatives.weak.settings import Weak
from banach_plugins.hamilton_jacobi.components import COMPONENTS as HJ_NET
from banach_plugins.laws.algebra.settings import ALGEBRA_LAWS
from banach_plugins.laws.derivatives.settings import DerivativeOrder
from banach_plugins.laws.geometry.settings import GEOMETRY_LAWS
from banach_plugins.laws.sources.settings import SOURCE_LAWS
from banach_plugins.laws.training.settings import TRAINING_LAWS
from banach_plugins.laws.universal.settings import UNIVERSAL_LAWS
from banach_plugins.laws.weak_form.settings import WeakOrder
from banach_plugins.measures.processes import GaussianProcess, GaussianSeries, Uniform
from banach_plugins.measures.settings import Hypercube, Manifold
from banach_plugins.readers.meshes.settings import Meshes, Solvers
from banach_plugins.readers.settings import READERS
from banach_plugins.sources.burgers.settings import Burgers
from banach_plugins.sources.darcy.settings import Darcy
from banach_plugins.sources.ecg.settings import Ecg
from banach_plugins.sources.elasticity.settings import Elasticity
from banach_plugins.sources.equation.settings import Equation
from banach_plugins.sources.evolution.flow_settings import Kolmogorov, NavierStokes
from banach_plugins.sources.evolution.settings import (
    BurgersInTime,
    GrayScott,
    Kdv,
    KuramotoSivashinsky,
)
from banach_plugins.sources.files.settings import Files
from banach_plugins.sources.functionals.settings import HardFunctional, LipschitzFunctional
from banach_plugins.sources.helmholtz.settings import Helmholtz
from banach_plugins.sources.trajectories.settings import TrajectoryFiles
from banach_plugins.stages.anchored_tokens.settings import AnchoredTokens
from banach_plugins.stages.bases import settings as bases
from banach_plugins.stages.born.settings import Born
from banach_plugins.stages.closed_form.settings import Kernel, Linear
from banach_plugins.stages.componentwise.settings import BoundedRelu, MultiIndex
from banach_plugins.stages.convolutional.settings import Resnet, Unet
from banach_plugins.stages.coordinate.settings import Nomad, Trunk
from banach_plugins.stages.fno.settings import FactorisedFno, Fno
from banach_plugins.stages.gated_filters.settings import GatedFilters
from banach_plugins.stages.iae.settings import Iae
from banach_plugins.stages.integral.settings import IntegralDecoder, IntegralEncoder
from banach_plugins.stages.mlp.settings import Mlp
from banach_plugins.stages.mls.laws import ApproximationOrder, PolynomialReproduction
from banach_plugins.stages.mls.settings import Mls
from banach_plugins.stages.nodal.settings import NodalPcaDecoder, NodalPcaEncoder
from banach_plugins.stages.pca.settings import PcaDecoder, PcaEncoder
from banach_plugins.stages.pointwise.settings import AffineDecoder, Lift, Project, Standardise
from banach_plugins.stages.sensors.settings import Sensors
from banach_plugins.stages.slices.settings import SliceAttention
from banach_plugins.stages.token_attention.settings import TokenAttention
from banach_plugins.stages.transformer.settings import Transformer
from banach_plugins.symmetries.motions import Glide, ShiftAlong
from banach_plugins.symmetries.settings import Negate, Reflect, Shift, Transpose
from banach_plugins.training.early_stopping.settings import EarlyStopping
from banach_plugins.training.losses.settings import H1, L2
from banach_plugins.training.optimizers.settings import AdamW, Soap
from banach_plugins.training.physics.settings import FromPhysics
from banach_plugins.training.supervised.settings import CoarseToFine, Multiresolution, Supervised
from banach_plugins.training.tensorboard.settings import TensorBoard
from banach_plugins.training.unrolled.settings import Unrolled
from banach_plugins.writers.settings import WRITERS


@hookimpl
def banach_components() -> list[type[Component]]:
    """Every built-in component, in the order in which the reference lists them."""
    return [
        Lift,
        Standardise,
        PcaEncoder,
        NodalPcaEncoder,
        Sensors,
        IntegralEncoder,
        bases.FourierEncoder,
        bases.LegendreEncoder,
        bases.InterpolationEncoder,
        Fno,
        FactorisedFno,
        Born,
        Iae,
        Transformer,
        SliceAttention,
        TokenAttention,
        AnchoredTokens,
        Unet,
        Resnet,
        GatedFilters,
        Mlp,
        BoundedRelu,
        MultiIndex,
        Linear,
        Kernel,
        Project,
        AffineDecoder,
        PcaDecoder,
        NodalPcaDecoder,
        Trunk,
        Nomad,
        IntegralDecoder,
        bases.FourierDecoder,
        bases.LegendreDecoder,
        bases.InterpolationDecoder,
        Files,
        InMemory,
        RunsInMemory,
        TrajectoryFiles,
        Equation,
        Burgers,
        Darcy,
        Helmholtz,
        Elasticity,
        Ecg,
        BurgersInTime,
        Kdv,
        KuramotoSivashinsky,
        GrayScott,
        Kolmogorov,
        NavierStokes,
        HardFunctional,
        LipschitzFunctional,
        Hypercube,
        Manifold,
        GaussianProcess,
        GaussianSeries,
        Uniform,
        Transpose,
        Reflect,
        Shift,
        Negate,
        ShiftAlong,
        Glide,
        Supervised,
        Multiresolution,
        CoarseToFine,
        Unrolled,
        FromPhysics,
        *(Differences, Spectral, Fluxes, Automatic, Weak),
        L2,
        H1,
        AdamW,
        Soap,
        EarlyStopping,
        TensorBoard,
        *READERS,
        *(Meshes, Solvers),
        *WRITERS,
        *UNIVERSAL_LAWS,
        *TRAINING_LAWS,
        *ALGEBRA_LAWS,
        *GEOMETRY_LAWS,
        *SOURCE_LAWS,
        DerivativeOrder,
        WeakOrder,
        Mls,
        PolynomialReproduction,
        ApproximationOrder,
        *HJ_NET,
    ]
