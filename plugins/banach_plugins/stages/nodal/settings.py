"""Settings of the stages for meshes that all have the same cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import BanachError, Decoder, Encoder, Field, Size, Vector
from banach.components import Between, Candidate, Claim, Problem, SearchSpace, Site
from banach.spaces import Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule, PointSet
    from banach.geometry import Sampling

_MOST_DRAFTED_COMPONENTS = 128
_OTHERWISE = "use `pca`, or `lift` and `project` with `token-attention`"
_NOTE = (
    "All cases have the same cells, and this method works node by node. It refuses a mesh with "
    "other nodes. For those, use the stages lift, token-attention and project."
)


@final
class NodalPcaEncoder(Encoder):
    """Principal components of the nodes' positions and values, on meshes of one topology.

    It suits a mesh that is morphed from case to case, so that node `i` is the same place of the
    part in each. A case is then one long vector, with no interpolation: its nodes' coordinates and
    its given channels. The coordinates, and each channel, are scaled by how much they vary between
    cases. Features are left out, since the coordinates determine them.

    A mesh with other nodes, or with its nodes in another order, is refused. So is a shape that is
    strained by more than about two thirds from any combination of the training shapes.
    """

    kind = "nodal-pca"
    forms = ("points",)
    trainable = False
    by_node = True

    components: Size = 64
    """The number of components. Any beyond the data's rank are zero."""

    def output_type(self, problem: Problem) -> Vector:
        _check_problem(problem)
        return Vector(self.components)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine"]

    def fit_memory(self, site: Site[Field, Vector]) -> int:
        return _fit_memory(site, site.input.given_channels, self.components)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"components": Between(4, 256)}

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.nodal.modules import NodalCoefficients

        channels = site.input.given_channels
        return NodalCoefficients(_nodes(site), channels, self.components, site.sampling.count)


@final
class NodalPcaDecoder(Decoder):
    """The mean output plus a combination of principal components, by node of a shared topology.

    The value at node `i` is `v̄_i + Σ c_k ψ_ki`, wherever that node has moved to. A peak that moves
    with the shape therefore stays at its node, and needs few components.

    It answers at the nodes of the input's own mesh only, and refuses any other points.
    """

    kind = "nodal-pca"
    forms = ("points",)
    trainable = False
    invertible = True
    by_node = True

    components: Size = 64
    """The number of components. Any beyond the data's rank are zero."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        _check_problem(problem)
        return Vector(self.components)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine"]

    def fit_memory(self, site: Site[Vector, Field]) -> int:
        return _fit_memory(site, site.output.channels, self.components)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"components": Between(16, 256)}

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.nodal.modules import NodalSeries

        channels = site.output.channels
        return NodalSeries(_nodes(site), channels, self.components, site.sampling.count)


def nodal_candidates(
    name: str, sections: dict[str, Any], problem: Problem, sampling: Sampling, *, cost: int
) -> list[Candidate]:
    """A candidate with nodal stages in place of those in `sections`, if one mesh is morphed."""
    if sampling.nodes is None or sampling.nodes == sampling.input:
        return []
    if problem.input.masked or problem.output.masked or problem.symmetries:
        return []
    nodal = {"kind": "nodal-pca", "components": min(sampling.count, _MOST_DRAFTED_COMPONENTS)}
    sections = sections | {"encoder": nodal, "decoder": nodal}
    return [Candidate(f"nodal {name}", sections, cost=cost, note=_NOTE)]


def _check_problem(problem: Problem) -> None:
    source, target = problem.input, problem.output
    if source.form != "points" or target.form != "points":
        raise BanachError("expected inputs and outputs on a mesh's points", hint=_OTHERWISE)
    if not source.domain.same_box(target.domain):
        raise BanachError("expected inputs and outputs in one domain", hint=_OTHERWISE)
    if source.masked or target.masked:
        raise BanachError(
            "expected a value at every node, but some may be missing", hint=_OTHERWISE
        )
    if problem.symmetries:
        raise BanachError("a symmetry would move the nodes", hint="leave out the symmetries")


def _nodes(site: Site[Any, Any]) -> PointSet:
    if site.sampling.nodes is None:
        raise BanachError(
            "expected all inputs and outputs on meshes with the same cells", hint=_OTHERWISE
        )
    return site.sampling.nodes


def _fit_memory(site: Site[Any, Any], channels: int, components: int) -> int:
    from banach_plugins.stages.pca.svd import memory_needed

    nodes = _nodes(site)
    values = (channels + nodes.domain.dimension) * nodes.size
    return memory_needed(site.sampling.count, values, components)
