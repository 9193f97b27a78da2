import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from banach import Field, Sampled
from banach.geometry import PointSet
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


def test_the_encoder_gives_the_same_integrals_at_gauss_points():
    uniform = grid(2001)
    nodes, weights = np.polynomial.legendre.leggauss(80)
    gauss = PointSet(uniform.domain, (nodes[None] + 1) / 2, weights / 2)
    encoder = eqx.filter_jit(KernelIntegrals(Field(uniform.domain), 4, 6, key=KEY))
    found, expected = (encoder(Sampled(jnp.exp(m.coordinates), m)) for m in (gauss, uniform))
    assert relative(found, expected) < 1e-5
