from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Fitted, Normaliser, Sampled, refuse_if
from banach.nn import ErrorPart, Latents
from banach_plugins.hamilton_jacobi.dynamics import energy
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.solvers.settings import CharacteristicSolver
from banach_plugins.particles.states import State, positions_in, unpack
from banach_plugins.stages.layers import Perceptron

_SCALING_SAMPLES = 1024
_SIGNATURE_PROBES = 8


@final
class SolvedFlow(ApproximatorModule):
    equation: Equation = eqx.field(static=True)
    solver: CharacteristicSolver = eqx.field(static=True)

    def __call__(self, encoded: Sampled) -> Sampled:
        return encoded.with_values(self.solver.advance(self.equation, encoded.values))

    def error_parts(self) -> list[ErrorPart]:
        return _error_parts(self, self)


@final
class NetworkFlow(ApproximatorModule):
    network: Perceptron
    #: Turns the network's outputs into changes of the state.
    changes: Normaliser
    #: Identifies the equation that was learnt, since `--set` can change a saved model's data.
    signature: Fitted
    #: The flow that the network stands for. Put in its place, it leaves only the decoder's error.
    exact: SolvedFlow
    max_momentum: float = eqx.field(static=True)
    refuses: bool = eqx.field(static=True)

    @classmethod
    def untrained(
        cls,
        exact: SolvedFlow,
        *,
        hidden: tuple[int, ...],
        activation: str,
        max_momentum: float,
        refuses: bool,
        key: PRNGKeyArray,
    ) -> Self:
        dimension = exact.equation.domain.dimension
        sizes = (3 * dimension, *hidden, 2 * dimension + 1)
        return cls(
            Perceptron(sizes, activation, key=key),
            Normaliser.identity(sizes[-1]),
            Fitted(_signature(exact.equation, max_momentum)),
            exact,
            max_momentum,
            refuses,
        )

    def fit(self, latents: Latents) -> Self:
        from banach_plugins.hamilton_jacobi.flows.samples import solved, starting_states

        starts = starting_states(self.exact.equation, self.max_momentum, _SCALING_SAMPLES, seed=0)
        changes = solved(self.exact.equation, self.exact.solver, starts) - starts
        return self.with_(changes=Normaliser(Fitted(changes.mean(1)), Fitted(changes.std(1))))

    def error_parts(self) -> list[ErrorPart]:
        return _error_parts(self, self.exact)

    def unguarded(self, state: State) -> State:
        """The network's answer, which is only sound for momenta inside its box."""
        q, p, _ = unpack(state)
        axes = zip(self.exact.equation.domain.axes, q, strict=True)
        angles = jnp.stack([2 * np.pi / axis.length * position for axis, position in axes])
        features = jnp.concatenate([jnp.cos(angles), jnp.sin(angles), p / self.max_momentum])
        return state + self.changes.restore(self.network(features))

    @eqx.filter_jit
    def __call__(self, encoded: Sampled) -> Sampled:
        signature = _signature(self.exact.equation, self.max_momentum)
        state = refuse_if(
            encoded.values,
            ~jnp.allclose(signature, self.signature.value, rtol=1e-5, atol=1e-5),
            "the flow was learnt for another Hamiltonian or time",
            hint="train again, or use the approximator 'exact-flow'",
        )
        outside = jnp.abs(unpack(state)[1]).max() > self.max_momentum
        if self.refuses:
            state = refuse_if(
                state,
                outside,
                f"the input's gradient exceeds {self.max_momentum:g}, the most that was learnt",
                hint="train with a larger approximator.max_momentum, or with "
                "approximator.outside=solve",
            )
            return encoded.with_values(self.unguarded(state))
        # All particles go the same way, since a mixture would put a step in the solution.
        return encoded.with_values(
            jax.lax.cond(outside, lambda: self.exact(encoded).values, lambda: self.unguarded(state))
        )


def _error_parts(flow: ApproximatorModule, exact: SolvedFlow) -> list[ErrorPart]:
    """With the exact flow in the network's place, only sampling and reconstruction can err."""
    reason = "The decoder needs more points to reconstruct from."
    return [
        ErrorPart("flow error", "approximator", flow, against=exact),
        ErrorPart("reconstruction error", "decoder", exact, enlarge="encoder", reason=reason),
    ]


def _signature(equation: Equation, max_momentum: float) -> Float[Array, " probes"]:
    """The time, and the Hamiltonian at a few fixed states."""
    shape = (2, equation.domain.dimension, _SIGNATURE_PROBES)
    # Multiples of an irrational number are well spread, and the same in every NumPy release.
    places, speeds = (np.arange(1, np.prod(shape) + 1) ** 2 * np.sqrt(2) % 1).reshape(shape)
    q, p = positions_in(equation.domain, places), max_momentum * (2 * speeds - 1)
    return jnp.append(energy(equation, jnp.asarray(q, float), jnp.asarray(p, float)), equation.time)
