import equinox as eqx
import jax.numpy as jnp
import numpy as np

from banach import DecoderModule, EncoderModule, Sampled


def wavelets(levels, mesh):
    """The 2**levels orthonormal Haar functions at a mesh's points, as (function, point)."""
    table = np.ones((1, 1))
    for _ in range(levels):
        finer = np.kron(np.eye(len(table)), [1, -1]) * len(table) ** 0.5
        table = np.vstack([np.kron(table, [1, 1]), finer])
    cells = jnp.clip(jnp.floor(mesh.fractions[0] * len(table)), 0, len(table) - 1)
    return jnp.asarray(table)[:, cells.astype(int)]


class Analysis(EncoderModule):
    levels: int = eqx.field(static=True)

    def __call__(self, function):
        basis = wavelets(self.levels, function.mesh)
        # On a grid whose cells do not line up with theirs, the wavelets are not quite orthogonal.
        gram = (basis * function.weights) @ basis.T
        integrals = (function.values * function.weights) @ basis.T
        return (integrals @ jnp.linalg.pinv(gram, hermitian=True)).ravel()


class Synthesis(DecoderModule):
    levels: int = eqx.field(static=True)

    def __call__(self, latent, query):
        return Sampled(latent.reshape(-1, 2**self.levels) @ wavelets(self.levels, query), query)

    def encode(self, function):
        return Analysis(self.levels)(function)
