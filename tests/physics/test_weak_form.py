"""The weak form on meshes, against scikit-fem's solutions and closed forms."""

from pathlib import Path

import meshio
import numpy as np
import pytest
import skfem
from skfem.helpers import dot, grad

import banach
from banach import BanachError
from banach.data import Functions, Pairs
from banach.geometry import CellMesh
from banach.model.corrections import Corrector
from banach_plugins.derivatives.weak.elements import _elements
from support import grid, relative

HEAT = {
    "equations": "-div(k*grad(u)) = 1 + x",
    "conditions": {"cold": "u = y", "y_max": "k*u_n + 2*u = 1", "boundary": "u_n = 0"},
}


def plate(width, count):
    """A mesh whose left side is tagged `cold`, a conductivity, and the solution of `HEAT`."""
    mesh = skfem.MeshTri.init_tensor(
        width * np.linspace(0, 1, count) ** 1.5, np.linspace(0, 1, count)
    )
    basis = skfem.Basis(mesh, skfem.ElementTriP1())
    top = basis.boundary(lambda x: x[1] == 1)
    k = 1 + width * mesh.p[0] * mesh.p[1]
    diffusion = skfem.BilinearForm(lambda u, v, w: w.k * dot(grad(u), grad(v)))
    matrix = diffusion.assemble(basis, k=basis.interpolate(k))
    matrix += skfem.BilinearForm(lambda u, v, _: 2 * u * v).assemble(top)
    load = skfem.LinearForm(lambda v, w: (1 + w.x[0]) * v).assemble(basis)
    load += skfem.LinearForm(lambda v, _: v).assemble(top)
    cold = np.flatnonzero(mesh.p[0] == 0)
    return mesh, k, skfem.solve(*skfem.condense(matrix, load, x=mesh.p[1].copy(), D=cold))


@pytest.fixture(scope="module")
def plates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plates")
    for number, width in enumerate(np.linspace(1, 2, 12)):
        mesh, k, u = plate(width, 7 + number % 3)
        cold = mesh.facets[:, mesh.facets_satisfying(lambda x: x[0] == 0)].T
        groups = [np.full(mesh.t.shape[1], 2), np.full(len(cold), 1)]
        meshio.Mesh(
            np.pad(mesh.p.T, [(0, 0), (0, 1)]),
            [("triangle", mesh.t.T), ("line", cold)],
            point_data={"k": k, "u": u},
            cell_data={"gmsh:physical": groups, "gmsh:geometrical": groups},
            field_data={"cold": [1, 1], "plate": [2, 2]},
        ).write(folder / f"plate_{number}.msh", "gmsh22")
    return str(folder / "*.msh")


def spec_of(files="*.msh", physics=HEAT, solved=True, tags=("cold",), **sections):
    data = {"kind": "files", "shape": {"file": files}, "input": {"file": files, "key": "k"}}
    spec = {
        "input": {"domain": {"x": [0, 2], "y": [0, 1]}, "channels": ["k"], "tags": tags},
        "output": {"channels": ["u"]},
        "encoder": {"kind": "lift", "width": 16},
        "approximator": {"kind": "slice-attention", "layers": 1},
        "decoder": "project",
        "physics": physics,
        "data": data | ({"output": {"file": files, "key": "u"}} if solved else {}),
    }
    return banach.load_spec(spec | sections)


def with_conditions(**conditions):
    changed = HEAT["conditions"] | conditions
    return HEAT | {"conditions": {name: text for name, text in changed.items() if text}}


@pytest.mark.slow
def test_the_correction_leads_to_the_finite_element_solution(plates):
    spec = spec_of(plates)
    pairs = spec.data.training_pairs(spec.problem)[:3]
    truth = np.nan_to_num(pairs.outputs.values)
    x, y = pairs.outputs.mesh.coordinates.swapaxes(0, 1)[:, :, None]
    wrong = pairs.outputs.with_values(truth + np.sin(3 * x) * np.cos(2 * y))
    corrector = Corrector(spec)
    assert corrector.residuals(pairs).max() < 1e-4
    corrected = wrong.values + corrector.corrections(Pairs(pairs.inputs, wrong)).values
    kept = pairs.outputs.mesh.mask[:, None]
    assert relative(corrected[kept], truth[kept]) < relative(wrong.values[kept], truth[kept]) / 20


@pytest.mark.slow
def test_it_learns_on_meshes_with_no_solved_pair(plates, cli, tmp_path):
    training = {"epochs": 150, "batch_size": 3}
    model = banach.train(spec_of(plates, solved=False, training=training), tmp_path / "model")
    one = Path(plates).with_name("plate_4.msh")
    errors = []
    for flags in ([], ["--refine"]):
        cli("predict", tmp_path / "model", "--input", one, "--out", tmp_path / "out", *flags)
        fields = meshio.read(tmp_path / "out" / "plate_4.vtu").point_data
        errors.append(relative(fields["u_predicted"], fields["u"]))
    assert errors[0] < 0.1
    assert errors[1] < 1e-3
    assert 0 < model.evaluate().residual < 0.3


@pytest.mark.parametrize(
    ("physics", "expected"),
    [
        (with_conditions(boundary=None), "too few conditions: .* facets have none"),
        (with_conditions(outlet="u_n = 1"), "no part of the boundary is 'outlet'"),
        (with_conditions(x_min="u_n = 1"), "x_min overlaps"),
    ],
)
def test_the_boundary_must_be_covered_once(plates, physics, expected):
    spec = spec_of(plates, physics)
    inputs = spec.data.training_pairs(spec.problem).inputs
    with pytest.raises(BanachError, match=f"plate_0, .*{expected}|plate_.*{expected}"):
        spec.derivatives.build(spec.problem).arrays(inputs)


def test_bare_points_are_refused(plates):
    spec = spec_of(plates)
    inputs = spec.data.training_pairs(spec.problem).inputs
    with pytest.raises(BanachError, match="nodes of a mesh with cells"):
        spec.derivatives.build(spec.problem).arrays(Functions(inputs.values, inputs.mesh))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"physics": HEAT | {"equations": "laplacian(laplacian(u)) = k"}}, "order 2"),
        ({"physics": HEAT | {"equations": "u_xx*u_yy = k"}}, "integrated by parts"),
        ({"physics": with_conditions(cold="u = 0, u_n = 0")}, "too many conditions on cold"),
        ({"physics": with_conditions(cold=None, y_max=None)}, "any constant could be added"),
        ({"tags": ()}, r"tags: \[cold\]"),
    ],
)
def test_what_the_weak_form_cannot_take_is_refused_by_validate(changes, expected):
    with pytest.raises(BanachError, match=expected):
        spec_of(**changes)


def test_a_collapsed_quadrilateral_is_a_triangle():
    mesh = CellMesh.of_array(np.array([[0.0, 0], [1, 0], [0, 1]]), np.array([[0, 1, 2, 2]]))
    assert _elements(mesh, 3, grid(2, 2).domain, {"boundary": [None]}).cells.sizes.tolist() == [0.5]


def test_two_conditions_on_one_of_two_outputs_are_refused():
    physics = {
        "equations": ["laplacian(u) = v", "laplacian(v) = k"],
        "conditions": {"x_min": "u = 0, u_n = 0", "boundary": "u_n = 0, v_n = 0"},
    }
    with pytest.raises(BanachError, match="neither the value nor a flux"):
        spec_of(physics=physics, solved=False, output={"channels": ["u", "v"]})
