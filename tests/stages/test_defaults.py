"""What stages write out in a saved spec, and what they offer to `banach init`."""

import jax
import pytest

import banach
from banach import Grid, PointSet, SpecError
from banach.components import Candidate
from banach.geometry import Sampling
from banach.model.building import outline, resolved
from banach.spec.candidates import baseline_for, candidates_for
from banach.spec.loading import load_problem

CHANNEL = {"domain": {"x": [0, 1], "y": [0, 1]}, "periodic": ["x"]}
FILES = {"kind": "files", "input": {"file": "a.npy"}, "output": {"file": "u.npy"}}
SHIFTED = FILES | {"symmetries": ["shift"]}


def spec_of(stages, data=FILES):
    roles = dict(zip(("encoder", "approximator", "decoder"), stages, strict=True))
    return banach.load_spec({"input": CHANNEL, "data": data, **roles})


def sampling_on(space, shape):
    grid = Grid.of(space.domain, shape)
    return Sampling(50, grid, grid)


@pytest.mark.parametrize(
    ("stages", "written"),
    [
        (("lift", "fno", "project"), {"coordinates": ["y"], "modes": [12, 3]}),
        (("lift", "unet", "project"), {"resolution": [40, 9], "levels": 3}),
        (("lift", {"kind": "iae", "blocks": 1}, "project"), {"nodes": 8}),
        (("sensors", "bounded-relu", "legendre"), {"points": 32, "dimension": 1024, "terms": 13}),
    ],
    ids=["fno", "unet", "iae", "vectors"],
)
def test_a_resolved_spec_builds_the_same_modules_whatever_its_data(stages, written):
    spec = spec_of(stages, SHIFTED)
    sampling = sampling_on(spec.problem.input, (40, 9))
    saved = resolved(spec, sampling).model_dump(mode="json")
    assert written.items() <= (saved["encoder"] | saved["approximator"] | saved["decoder"]).items()

    without_symmetry = banach.load_spec(saved | {"data": FILES})
    assert jax.tree.flatten(outline(without_symmetry, sampling)) == jax.tree.flatten(
        outline(spec, sampling)
    )
    again = resolved(banach.load_spec(saved), sampling_on(spec.problem.input, (20, 64)))
    assert again.model_dump(mode="json") == saved


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        (({"kind": "lift", "coordinates": ["z"]}, "fno", "project"), "coordinates: no axis 'z'"),
        (("lift", {"kind": "fno", "modes": [2, 3, 4]}, "project"), "one for each of the axes x, y"),
        (("lift", {"kind": "unet", "resolution": [8]}, "project"), "one for each of the axes x, y"),
    ],
)
def test_a_list_must_fit_the_axes(stages, message):
    with pytest.raises(SpecError, match=message):
        spec_of(stages)


def test_the_transformer_is_a_candidate_only_where_the_fno_does_not_fit():
    def names(problem, sampling):
        return [candidate.name for candidate in candidates_for(problem, sampling)]

    on_grid = load_problem({"input": CHANNEL, "data": FILES})
    sampling = sampling_on(on_grid.input, (8, 4))
    assert names(on_grid, sampling) == ["linear", "kernel", "PCA-Net", "fno"]
    assert baseline_for(on_grid, sampling).sections["encoder"]["components"] == 32

    points = {"points": {"file": "xy.npy"}}
    data = FILES | {side: FILES[side] | points for side in ("input", "output")}
    scattered = load_problem({"input": CHANNEL, "data": data})
    mesh = PointSet.equally_weighted(on_grid.input.domain, sampling.input.coordinates[:, 0])
    assert names(scattered, Sampling(50, mesh, mesh))[2:] == [
        "PCA-Net",
        "token-attention",
        "transformer",
    ]

    to_scalars = load_problem({"input": CHANNEL, "output": {"domain": {}}, "data": FILES})
    sampling = Sampling(50, sampling.input, Grid(to_scalars.output.domain, ()))
    assert names(to_scalars, sampling) == ["linear", "kernel", "PCA-Net"]


def test_a_plugins_candidate_takes_its_place_by_cost():
    class Own(banach.Approximator):
        kind = "own"

        @classmethod
        def candidates(cls, problem, sampling):
            sections = {"encoder": "sensors", "approximator": "own", "decoder": "trunk"}
            return [
                Candidate("fits", sections, cost=5),
                Candidate("not", sections | {"encoder": "lift"}),
            ]

        def check(self, signature):
            signature.require(banach.Vector)

        def build(self, site, key):
            raise NotImplementedError

    registry = banach.installed().including(Own, distribution="own", version="1")
    problem = load_problem({"input": CHANNEL, "data": FILES})
    found = candidates_for(problem, sampling_on(problem.input, 8), registry)
    assert [candidate.name for candidate in found] == ["linear", "kernel", "fits", "PCA-Net", "fno"]


def test_a_problem_without_stages_reports_only_its_own_errors():
    with pytest.raises(SpecError) as raised:
        load_problem({"input": CHANNEL | {"periodic": ["z"]}, "data": FILES})
    assert [error.key for error in raised.value.errors] == [("input", "periodic")]
