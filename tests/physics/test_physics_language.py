"""The `physics` section: what is read, what it means, and what is refused."""

import subprocess
import sys

import numpy as np
import pytest

from banach import BanachError
from banach.physics import Coordinate, Derivative, Output, evaluate, expanded, linear_parts
from banach.physics.posedness import check_posed
from banach.physics.section import PhysicsSection
from banach.spec.space import Space

UNIT = [0, 1]
WALLS = {"t_min": "u = 0", "x_min": "u = 0", "x_max": "u = 0"}
HEAT = "u_t = 0.01*u_xx + g"


def parsed(equations, conditions=WALLS, *, axes="tx", periodic=(), output=(), **section):
    given = Space(domain={axis: UNIT for axis in axes if axis != "t"}, channels=["g"]).type
    unknown = Space(
        domain=dict.fromkeys(axes, UNIT), periodic=periodic, **({"channels": ["u"]} | dict(output))
    ).type
    section = PhysicsSection(equations=equations, conditions=conditions, **section)
    physics = section.parsed(given, unknown)
    check_posed(physics, given, unknown)
    return physics


@pytest.mark.parametrize(
    "text",
    [
        "u_t == 0.01*u_xx + u^2 + g",
        "u_t − 0.01·u_{xx} − u² − g(x)",
        "u_t = 0.01*laplacian(u) + u**2 + g",
        "u_t = 0.01*Δu + u(x, t)^2 + g",
        "u_t = ∇·(lambda*∇u) + u**2 + g",
        "diff(u, t) = diff(u, x, 2)/100 + u**2 + g",
        "u_t = (ν*u_x)_x + source",
    ],
)
def test_ways_to_type_one_equation(text):
    names = {"constants": {"lambda": 0.01, "ν": "1/100"}, "definitions": {"source": "u**2 + g"}}
    assert parsed(text, **names) == parsed("u_t = 0.01*u_xx + u**2 + g")


def test_divergence_form_is_kept():
    physics = parsed("-div(g*grad(u)) = 1", {"boundary": "u = 0"}, axes="xy")
    fluxes = [term.factors[1] for term in physics.equations[0].terms[:2]]
    assert [flux.axes for flux in fluxes] == [("x",), ("y",)]
    assert fluxes[0].operand.factors[1] == Derivative(Output("u", 0), ("x",))
    assert [c.boundary for c in physics.conditions] == ["x_min", "x_max", "y_min", "y_max"]


@pytest.mark.parametrize(
    "formula",
    [
        *(f"{name}(u/4)" for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
        *(f"{name}(u/4)" for name in ("sinh", "cosh", "tanh", "exp")),
        *("log(u)", "sqrt(u)", "abs(u - 3)", "sech(u)", "u**u", "x*u/(1 + u**2)"),
        *("min(u, 2*x)", "max(u, 2*x)", "step(u)*u"),
    ],
)
def test_chain_rule_matches_differences(formula):
    def value(term, x):
        def leaf(each):
            if isinstance(each, Coordinate):
                return x
            return np.exp(x / 2) / 2 ** (len(each.axes) if isinstance(each, Derivative) else 0)

        return evaluate(expanded(term), leaf, np)

    def term(text):
        section = PhysicsSection(equations=text)
        space = Space(domain={"x": UNIT}, channels=["u"]).type
        return section.parsed(Space(domain={}).type, space).equations[0].residual

    x, h = np.array([0.3, 0.9]), 1e-4
    samples = [value(term(formula), x + shift) for shift in (-h, 0, h)]
    second = (samples[0] - 2 * samples[1] + samples[2]) / h**2
    first = (samples[2] - samples[0]) / (2 * h)
    found = value(term(f"({formula})_xx + ({formula})_x"), x)
    np.testing.assert_allclose(found, second + first, atol=1e-5)


def test_kinds_of_condition_and_normal_derivatives():
    conditions = {"t_min": "u = g, u_t = 0", "x_min": "u_n = 2", "x_max": "u_n + 3*u = 0"}
    physics = parsed("u_tt + 0.1*u_t = u_xx", conditions)
    assert [(c.kind, c.time_order) for c in physics.conditions] == [
        ("initial", 0),
        ("initial", 1),
        ("neumann", 0),
        ("robin", 0),
    ]
    slope = Derivative(Output("u", 0), ("x",))
    assert [linear_parts(c.residual)[0][slope].value for c in physics.conditions[2:]] == [-1, 1]
    assert physics.time_orders == (2,)
    rate, _ = linear_parts(physics.rates[0])
    assert {term.axes: number.value for term, number in rate.items()} == {
        ("t",): -0.1,
        ("x", "x"): 1,
    }


def test_vector_equations_are_written_out():
    flow = {"channels": ["u", "v", "p"], "vectors": {"w": ["u", "v"]}}
    walls = {"t_min": "w = 0", "boundary": "w = 0"}
    short = ["w_t + dot(w, grad(w)) + grad(p) = laplacian(w) + [g, 0]", "div(w) = 0"]
    long = [
        "u_t + u*u_x + v*u_y + p_x = u_xx + u_yy + g",
        "v_t + u*v_x + v*v_y + p_y = v_xx + v_yy",
        "u_x + v_y",
    ]
    physics = parsed(short, walls, axes="txy", output=flow)
    assert physics == parsed(long, walls, axes="txy", output=flow)
    assert physics.time_orders == (1, 1, 0)


@pytest.mark.parametrize(
    ("equation", "conditions", "options"),
    [
        ("u_t + 6*u*u_x + u_xxx = 0", {"t_min": "u = g"}, {"periodic": ["x"]}),
        ("u_t + g*u_x = 0", {"t_min": "u = sin(pi*x)", "x_min": "u = sin(pi*t/2)"}, {}),
        ("u_xxxx = g", {"boundary": "u = u_x = 0"}, {"axes": "x"}),
        ("u_xx = g", {"x_min": ["u = 0", "u_x = 1"]}, {"axes": "x"}),
        ("u_tt = -sin(u) + g", {"t_min": "u = 0; u_t = 0"}, {"axes": "t"}),
        ([], {"x_min": "u = 0"}, {}),
    ],
)
def test_well_posed_problems_pass(equation, conditions, options):
    assert parsed(equation, conditions, **options).conditions


@pytest.mark.parametrize(
    ("equation", "conditions", "expected"),
    [
        ("u_t = nu*u_xx + g", {}, "unknown name 'nu'.*constants"),
        ("u_t = u_yy + g", {}, "u_yy is a derivative along no axis"),
        ("u_t = uxx + g", {}, "did you mean 'u_xx'"),
        ("du/dt = u_xx + g", {}, "write a derivative as u_t"),
        ("u_t + u u_x = g", {}, r"each product with \*"),
        ("u_t = 2u_xx + g", {}, r"each product with \*"),
        ("u_t = grad(u) + g", {}, "a vector of 1 and a scalar"),
        ("u_t = 0,5*u_xx", {}, "too few|one equation for each"),
        ("u_t = 1j*u_xx", {}, "real and imaginary"),
        ("u_t = u_xx/0", {}, "not a finite"),
        ("u_t = open(g)", {}, "unknown function 'open'"),
        ("u_t = u.real", {}, "expected numbers, names"),
        ("u_t = u_xx # + g", {}, "cannot read"),
        ("u_t = u_xxxxxxx", {}, "order 6 or less"),
        ("u_t = u_xx", {}, "uses the input"),
        ("u_tt = u_xx + g", {}, "too few initial.*u_t = "),
        (HEAT, {"t_min": "u = 0, u_t = 0"}, "too many initial"),
        (HEAT, {"t_max": "u = 0"}, "final time"),
        (HEAT, {"x_max": []}, "too few conditions.*x_max"),
        (HEAT, {"x_min": "u = 0, u_x = 0", "x_max": []}, "too few conditions"),
        (HEAT, {"x_max": "u = 0, u_x = 0"}, "too many conditions"),
        (HEAT, {"x_max": "u = 0, u = t"}, "given twice"),
        (HEAT, {"x_max": "u = 1"}, "where t_min meets x_max, one gives 0 and the other 1"),
        (HEAT, {"x_max": "u_xx = 0"}, "order below 2"),
        (HEAT, {"x_max": 0}, 'as in "u = 0"'),
        (HEAT, {"x_max": "u(t, 1) = 0"}, "write u alone"),
        (HEAT, {"xmax": "u = 0"}, "did you mean 'x_max'"),
        (HEAT, {"t_min": "u_x = 0"}, "the value of one output"),
        ("u_t = u_x + g", {"x_max": []}, "flow leaves.*x_max"),
    ],
)
def test_mistakes_are_named(equation, conditions, expected):
    with pytest.raises(BanachError, match=f"(?s){expected}"):
        parsed(equation, WALLS | conditions)


def test_periodic_axes_take_no_condition():
    with pytest.raises(BanachError, match="x has no ends"):
        parsed(HEAT, periodic=["x"])
    with pytest.raises(BanachError, match=r"periodic: \[x\]"):
        parsed(HEAT, periodic=True)


def test_definitions_cannot_grow_without_bound():
    doubling = {f"d{i + 1}": f"sin(d{i})*cos(d{i})" for i in range(40)}
    with pytest.raises(BanachError, match="limit of 5000"):
        parsed(HEAT, definitions={"d0": "u"} | doubling)


SPEC = """\
input: {domain: {x: [0, 1]}, channels: [g]}
output: {channels: [u]}
encoder: lift
approximator: fno
decoder: project
physics:
  equations:
    - -u_xx = g
  conditions:
    x_min: u = 0
    x_max: u = 0
data: {kind: files, input: {file: g.npy}, output: {file: u.npy}}
"""


def test_validate_gives_the_line_and_key(cli, tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text(SPEC.replace("x_max: u", "x_max: v"))
    output = cli("validate", path, status=2).output
    assert "spec.yaml:11: physics.conditions.x_max: unknown name 'v'" in " ".join(output.split())


def test_validate_imports_no_array_library(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    program = (
        "import sys, banach; assert banach.load_spec('spec.yaml').problem.physics;"
        "assert not {'jax', 'numpy', 'sympy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_a_name_is_never_silently_a_laplacian_or_a_constants_slope():
    with pytest.raises(BanachError, match="as the Laplacian of t"):
        parsed("u_t = u_xx + g + Δt*u**2", constants={"Δt": 0.1})
    walls = WALLS | {"x_max": "u_x = 5*n_x"}
    assert parsed(HEAT, walls, constants={"n": 3}).conditions == parsed(HEAT, walls).conditions
