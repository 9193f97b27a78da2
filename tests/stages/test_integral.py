import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Field, Sampled
from banach.geometry import PointSet
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.iae.modules import IaeNetwork
from banach_plugins.stages.integral.modules import KernelIntegrals
from banach_plugins.stages.integral.transforms import Expansion, KernelNetwork, Reduction
from support import grid, relative

pytestmark = pytest.mark.usefixtures("float64")
KEY = jax.random.key(0)


def test_the_savings_equal_sums_with_the_kernel_formed():
    rng, kernel = np.random.default_rng(0), KernelNetwork(3, 2, 5, key=KEY)
    values, latent = rng.standard_normal((3, 4, 7)), rng.standard_normal((3, 5, 4))
    positions, weights = rng.standard_normal((2, 7)), rng.random(7)

    formed = kernel.last(kernel.hidden(values, positions))
    expected = np.einsum("jlp,clp,p->cjl", formed, values, weights)
    assert relative(Reduction(kernel)(values, positions, weights), expected) < 1e-12

    formed = kernel.last(kernel.hidden(np.repeat(latent.mean(1)[..., None], 7, -1), positions))
    expected = np.einsum("jlp,cjl->clp", formed, latent)
    assert relative(Expansion(kernel)(latent, positions), expected) < 1e-12


@pytest.mark.parametrize(
    ("shapes", "periodic", "skips"),
    [([(33,), (257,)], True, "dense"), ([(65, 81), (257, 321)], False, "residual")],
    ids=["1D", "2D"],
)
@pytest.mark.slow
def test_iae_net_gives_one_function_on_every_grid(shapes, periodic, skips):
    coarse, fine = (grid(*shape, periodic=periodic, placement="nodes") for shape in shapes)
    band = Band.resolved_by(coarse, 3, padding=0.25)
    network = IaeNetwork(Field(coarse.domain, 4), 1, band, nodes=4, blocks=1, skips=skips, key=KEY)

    def output(mesh):
        phases = 2 * np.pi * mesh.coordinates.sum(0)
        values = jnp.stack([np.cos(phases + shift) for shift in range(4)])
        return eqx.filter_jit(network)(Sampled(values, mesh)).values[0]

    stride = slice(None, None, (fine.shape[0] - 1) // (coarse.shape[0] - 1))
    expected = output(fine)[(stride,) * len(fine.shape)]
    assert np.linalg.norm(output(coarse) - expected) < 0.01 * np.linalg.norm(
        expected - expected.mean()
    )


def test_the_encoder_gives_the_same_integrals_at_gauss_points():
    uniform = grid(2001)
    nodes, weights = np.polynomial.legendre.leggauss(80)
    gauss = PointSet(uniform.domain, (nodes[None] + 1) / 2, weights / 2)
    encoder = eqx.filter_jit(KernelIntegrals(Field(uniform.domain), 4, 6, key=KEY))
    found, expected = (encoder(Sampled(jnp.exp(m.coordinates), m)) for m in (gauss, uniform))
    assert relative(found, expected) < 1e-5
