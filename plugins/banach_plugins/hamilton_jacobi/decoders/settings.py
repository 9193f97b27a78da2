"""The decoders `pruned-mls` and `viscosity`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, final

from banach import Choice, Decoder, Field, Particles
from banach.components import Claim, Problem, Site
from banach.settings import Positive
from banach.spaces import Type
from banach_plugins.hamilton_jacobi.grid.settings import GridSolver, Weno
from banach_plugins.hamilton_jacobi.source.settings import HamiltonJacobi, equation_of
from banach_plugins.particles.spaces import particles_for, particles_on
from banach_plugins.stages.mls.settings import Degree, fit_claims

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule
    from banach.operator import Predictor


@final
class PrunedMls(Decoder):
    """The paper's decoder: thin the particles to an even spread, then moving least squares.

    It is here for comparison with the theory. `mls` is more accurate and faster.
    """

    kind = "pruned-mls"
    trainable = False

    degree: Degree = 3
    """The polynomials' degree; the error falls with order degree + 1."""
    support: Positive | None = None
    """The weight's radius, in fill distances of the particles kept. By default degree + 1.5.
    It shrinks where it would hold more than four particles for each coefficient."""
    max_error: Positive = 0.01
    """Refuse if the error between the particles, as their differences show it, may anywhere exceed
    this share of the solution's range."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles:
        return particles_for(problem.output)

    def claims(self, site: Site[Particles, Field]) -> list[Claim]:
        return fit_claims(self.degree)

    def build(self, site: Site[Particles, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.hamilton_jacobi.decoders.pruned_mls import PrunedFit

        return PrunedFit(self.degree, self.support or self.degree + 1.5, self.max_error)


@final
class Viscosity(Decoder):
    """Finds every characteristic that ends at a query, and takes the least of their values.

    If H is convex in p, that is the viscosity solution, past caustics too, and kinks cost no
    accuracy. Before a caustic it holds for any H, and is the fastest decoder.
    """

    kind = "viscosity"
    trainable = False
    reads_source = True

    method: Literal["auto", "characteristics", "grid"] = "auto"
    """How `predict` and `evaluate` answer. With `auto`, by characteristics, and on a grid where
    they refuse. Calling the model always uses the particles alone."""
    grid: Choice[GridSolver] = Weno()
    """The grid solver."""
    nodes: Literal[4, 6, 8, 10, 12] = 8
    """Particles on each axis of the local interpolant, and so the order of the error."""
    tolerance: Positive | None = None
    """An error in u that you accept in return for speed. A grid is then filled one axis at a
    time, if the solution is smooth enough for that to err by less than this."""
    max_error: Positive = 0.01
    """Refuse if the error between the particles, as their differences show it, may anywhere exceed
    this share of the solution's range."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles:
        if isinstance(encoded, Particles):
            equation_of(problem)
            return particles_on(problem.output.domain)
        return particles_for(problem.output)

    def claims(self, site: Site[Particles, Field]) -> list[Claim]:
        if self.tolerance is None:
            return []
        # The law's tolerance is a share of u, and its examples are about 0.01 or larger.
        return [{"kind": "query-independence", "tolerance": max(100 * self.tolerance, 1e-7)}]

    def build(self, site: Site[Particles, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.hamilton_jacobi.decoders.viscosity import LeastBranch

        return LeastBranch(equation_of(site.problem), self.nodes, self.tolerance, self.max_error)

    def predictor(self, site: Site[Particles, Field]) -> Predictor:
        from banach import Grid
        from banach_plugins.hamilton_jacobi.answers.predictor import BestMethod

        source, grid = site.problem.source, site.sampling.input
        assert isinstance(source, HamiltonJacobi)
        assert isinstance(grid, Grid)
        return BestMethod(source, grid, self.method, self.grid)
