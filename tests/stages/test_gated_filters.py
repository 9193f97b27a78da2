import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from scipy import ndimage

import banach
from banach import Sampled
from banach.nn.convolution import convolved, only_real_numbers
from banach_plugins.stages.gated_filters.filters import FilterBasis
from banach_plugins.stages.gated_filters.modules import GatedFilterNetwork
from support import grid, relative

pytestmark = pytest.mark.usefixtures("float64")


def filtered(basis, weights, values):
    """One channel, convolved with one sum of kernels."""

    def apply(weights, values):
        return basis.filtered(values[None], basis.responses(weights[None]))[0]

    return np.asarray(jax.jit(apply)(weights, values))


def kernel_images(basis, values):
    """What each kernel alone makes of some values, as the columns of a matrix."""

    def apply(values):
        copies = jnp.broadcast_to(values, (basis.size, *values.shape))
        return basis.filtered(copies, basis.responses(jnp.eye(basis.size)))

    return np.asarray(jax.jit(apply)(values)).reshape(basis.size, -1).T


@pytest.mark.parametrize("placement", ["left", "nodes"])
def test_the_narrowest_kernels_are_the_exact_derivatives(placement):
    mesh = grid(17, periodic=True, placement=placement)
    wave = 6 * np.pi * mesh.coordinates[0]
    cells = 17 if placement == "left" else 16
    found = kernel_images(FilterBasis(mesh, scales=2, order=2), np.sin(wave))[:, :3].T
    # Each is scaled by its peak: the highest frequency, of which an odd derivative sees only 7.
    highest_odd = 8 if cells == 17 else 7
    expected = [np.sin(wave), 3 / highest_odd * np.cos(wave), (3 / 8) ** 2 * np.sin(wave)]
    assert relative(found, np.array(expected)) < 1e-12


def test_a_wide_kernel_is_a_gaussian_blur():
    values = np.random.default_rng(0).standard_normal((16, 16))
    basis = FilterBasis(grid(16, 16, periodic=True), scales=3, order=1)
    expected = ndimage.gaussian_filter(values, sigma=4, mode="wrap", truncate=8)
    assert relative(filtered(basis, np.eye(basis.size)[-3], values), expected) < 1e-10


def test_one_filter_can_find_the_velocity_from_the_vorticity():
    """The filter is global: u = ∂y (−Δ)⁻¹ ω."""
    vorticity = np.random.default_rng(0).standard_normal((32, 32))
    kx, ky = np.meshgrid(*[np.fft.fftfreq(32, 1 / 32)] * 2, indexing="ij")
    spectrum = np.fft.fft2(vorticity) * (np.hypot(kx, ky) < 16)
    velocity = np.fft.ifft2(1j * ky * spectrum / np.maximum(kx**2 + ky**2, 1)).real.ravel()
    basis = FilterBasis(grid(32, 32, periodic=True), scales=8, order=2)
    images = kernel_images(basis, np.fft.ifft2(spectrum).real)
    assert relative(images @ np.linalg.lstsq(images, velocity)[0], velocity) < 0.01


def test_the_ends_of_a_bounded_axis_do_not_ring_through_the_domain():
    """A ramp jumps where its ends would meet. Its derivative must still be constant inside."""
    basis = FilterBasis(grid(64), scales=2, order=1)
    slope = filtered(basis, np.eye(basis.size)[1], np.arange(64.0))[8:-8]
    assert np.ptp(slope) < 0.1 * slope.mean()


@pytest.mark.parametrize("shape", [(9,), (6, 8), (3, 4, 5)], ids=str)
def test_real_matrices_give_what_the_fft_does(shape):
    rng, axes = np.random.default_rng(0), tuple(range(1, len(shape) + 1))
    values = rng.standard_normal((2, *shape))
    spectrum = np.fft.rfftn(values, axes=axes)
    response = rng.standard_normal((2, *spectrum.shape))
    expected = np.fft.irfftn((response[0] + 1j * response[1]) * spectrum, shape, axes)
    with only_real_numbers(True):
        assert relative(jax.jit(convolved)(values, response), expected) < 1e-12


def test_a_huge_input_gives_an_output_that_is_only_as_huge():
    mesh = grid(5, 4, 2)
    network = GatedFilterNetwork(FilterBasis(mesh, 3, 2), 4, 2, 6, key=jax.random.key(0))
    values = 1e6 * np.random.default_rng(0).standard_normal((4, 5, 4, 2))
    output = eqx.filter_jit(network)(Sampled(values, mesh)).values
    assert output.shape == (2, 5, 4, 2)
    assert 1e4 < np.abs(output).max() < 1e7


@pytest.mark.slow
def test_it_exports_to_onnx_on_a_channel_with_walls(tmp_path):
    inputs = np.random.default_rng(0).standard_normal((12, 8, 7))
    spec = {
        "input": {"domain": {"x": [0, 2], "y": [0, 1]}, "periodic": ["x"]},
        "encoder": {"kind": "lift", "width": 4},
        "approximator": {"kind": "gated-filters", "layers": 2, "scales": 3},
        "decoder": "affine",
        "training": {"epochs": 1, "optimizer": "adamw"},
    }
    model = banach.train(spec, data=(inputs, inputs.cumsum(axis=2)), quiet=True)
    model.export(tmp_path, formats="onnx")
    given = inputs.astype(np.float32)
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"input": given})[0]
    assert relative(found, model.predict(given)) < 1e-5
