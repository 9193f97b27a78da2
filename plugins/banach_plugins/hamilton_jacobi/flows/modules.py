"""The flow (q, p, z) ↦ Ψₜ(q, p, z) along characteristics, solved or learnt."""

from dataclasses import replace
from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from banach import ApproximatorModule, Fitted, Normaliser, Sampled, raising_refusals, refuse_if
from banach.geometry import Floats
from banach.nn import ErrorPart, Latents
from banach_plugins.hamilton_jacobi.dynamics import energy
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.flows.guards import checked
from banach_plugins.hamilton_jacobi.flows.samples import solved, starting_states
from banach_plugins.hamilton_jacobi.solvers.settings import CharacteristicSolver
from banach_plugins.particles.states import State, positions_in, unpack
from banach_plugins.stages.layers import Perceptron

_SCALING_SAMPLES = 1024
_SIGNATURE_PROBES = 8
#: The host calls the network on this many particles at a time, so that it is compiled once.
_HOST_BATCH = 1024
_SIGNATURE_TOLERANCE = 1e-5


@final
class SolvedFlow(ApproximatorModule):
    """Moves particles by solving the characteristic equations."""

    equation: Equation = eqx.field(static=True)
    solver: CharacteristicSolver = eqx.field(static=True)

    def __call__(self, encoded: Sampled) -> Sampled:
        end = self.solver.advance(self.equation, encoded.values)
        return checked(self.equation, encoded, encoded.with_values(end))

    def error_parts(self) -> list[ErrorPart]:
        return _error_parts(self, self)


@final
class NetworkFlow(ApproximatorModule):
    """Moves each particle by one network of (cos q, sin q, p), which gives (Δq, Δp, Δz)."""

    network: Perceptron
    #: Turns the network's outputs into changes of the state.
    changes: Normaliser
    #: Identifies the equation that was learnt, since `--set` can change a saved model's data.
    signature: Fitted
    #: The flow that the network stands for. Put in its place, it leaves only the decoder's error.
    exact: SolvedFlow
    max_momentum: float = eqx.field(static=True)
    refuses: bool = eqx.field(static=True)
    #: The network is applied this many times, each for an equal share of the time.
    steps: int = eqx.field(static=True)

    @classmethod
    def untrained(
        cls,
        exact: SolvedFlow,
        *,
        hidden: tuple[int, ...],
        activation: str,
        max_momentum: float,
        refuses: bool,
        steps: int,
        key: PRNGKeyArray,
    ) -> Self:
        """A network with random weights and `hidden` layer sizes, to stand for `exact`."""
        dimension = exact.equation.domain.dimension
        sizes = (3 * dimension, *hidden, 2 * dimension + 1)
        return cls(
            Perceptron(sizes, activation, key=key),
            Normaliser.identity(sizes[-1]),
            Fitted(_signature(one_step_of(exact.equation, steps), max_momentum)),
            exact,
            max_momentum,
            refuses,
            steps,
        )

    def fit(self, latents: Latents) -> Self:
        starts = starting_states(self.exact.equation, self.max_momentum, _SCALING_SAMPLES, seed=0)
        step = one_step_of(self.exact.equation, self.steps)
        changes = solved(step, self.exact.solver, starts) - starts
        return self.with_(changes=Normaliser(Fitted(changes.mean(1)), Fitted(changes.std(1))))

    def error_parts(self) -> list[ErrorPart]:
        return _error_parts(self, self.exact)

    def unguarded(self, state: State) -> State:
        """The network's answer for one step, which is only sound for momenta inside its box."""
        q, p, _ = unpack(state)
        axes = zip(self.exact.equation.domain.axes, q, strict=True)
        angles = jnp.stack([2 * np.pi / axis.length * position for axis, position in axes])
        features = jnp.concatenate([jnp.cos(angles), jnp.sin(angles), p / self.max_momentum])
        return state + self.changes.restore(self.network(features))

    def on_host(self, state: Floats) -> Floats:
        """One step of any number of particles in NumPy arrays, whose momenta are inside the box."""
        count = state.shape[1]
        padded = np.pad(state, [(0, 0), (0, -count % _HOST_BATCH)])
        batches = np.split(
            padded.astype(self.signature.value.dtype), padded.shape[1] // _HOST_BATCH, axis=1
        )
        with raising_refusals():
            moved = [np.asarray(_one_step(self, jnp.asarray(batch)), float) for batch in batches]
        return np.hstack(moved)[:, :count]

    def for_own_equation(self, state: State) -> State:
        """`state`, unless the network was learnt for another equation than it is now used for."""
        step = one_step_of(self.exact.equation, self.steps)
        return refuse_if(
            state,
            ~_agree(_signature(step, self.max_momentum), self.signature.value),
            "the flow was learnt for another Hamiltonian or time",
            hint="train again, or use the approximator 'exact-flow'",
        )

    @eqx.filter_jit
    def __call__(self, encoded: Sampled) -> Sampled:
        equation, solver = self.exact.equation, self.exact.solver
        start = self.for_own_equation(encoded.values)

        def step(state: State, _: None) -> tuple[State, Array]:
            return self.unguarded(state), jnp.abs(unpack(state)[1]).max()

        end, momenta = jax.lax.scan(step, start, length=self.steps)
        outside = momenta.max() > self.max_momentum
        if self.refuses:
            end = refuse_if(
                end,
                outside,
                f"the input's gradient exceeds {self.max_momentum:g}, the most that was learnt",
                hint="train with a larger approximator.max_momentum, or with "
                "approximator.outside=solve",
            )
        else:
            # All particles go the same way, since a mixture would put a step in the solution.
            learnt = end
            end = jax.lax.cond(outside, lambda: solver.advance(equation, start), lambda: learnt)
        return checked(equation, encoded, encoded.with_values(end))


def one_step_of(equation: Equation, steps: int) -> Equation:
    """The equation for one of several equal steps of its time."""
    return replace(equation, time=equation.time / steps)


@eqx.filter_jit
def _one_step(flow: NetworkFlow, state: State) -> State:
    return flow.unguarded(flow.for_own_equation(state))


def _error_parts(flow: ApproximatorModule, exact: SolvedFlow) -> list[ErrorPart]:
    """With the exact flow in the network's place, only sampling and reconstruction can err."""
    reason = "The decoder needs more points to reconstruct from."
    return [
        ErrorPart("flow error", "approximator", flow, against=exact),
        ErrorPart("reconstruction error", "decoder", exact, enlarge="encoder", reason=reason),
    ]


def _agree(signature: Float[Array, " probes"], learnt: Float[Array, " probes"]) -> Bool[Array, ""]:
    """Whether two signatures agree, with the energies and the time each on their own scale."""
    learnt = learnt.astype(signature.dtype)
    gaps = jnp.abs(signature - learnt)
    same_energies = gaps[:-1].max() <= _SIGNATURE_TOLERANCE * jnp.abs(learnt[:-1]).max()
    return same_energies & (gaps[-1] <= _SIGNATURE_TOLERANCE * learnt[-1])


def _signature(equation: Equation, max_momentum: float) -> Float[Array, " probes"]:
    """The Hamiltonian at a few fixed states, and then the time."""
    shape = (2, equation.domain.dimension, _SIGNATURE_PROBES)
    # Multiples of an irrational number are well spread, and the same in every NumPy release.
    places, speeds = (np.arange(1, np.prod(shape) + 1) ** 2 * np.sqrt(2) % 1).reshape(shape)
    q = positions_in(equation.domain, places)
    p = max_momentum * (2 * speeds - 1)
    return jnp.append(energy(equation, jnp.asarray(q, float), jnp.asarray(p, float)), equation.time)
