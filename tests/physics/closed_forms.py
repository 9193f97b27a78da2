"""Equations with one solution each in closed form, and small specs for them."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from numpy import cos, exp, pi, sin

import banach
from banach import Grid, Sampled
from banach.tools.check.compatible import UNREAD_FILES
from support import TINY_FNO

LINE, SQUARE = {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}
SPACE_TIME = {"t": [0, 1], "x": [0, 1]}
DEEPONET = {
    "encoder": {"kind": "sensors", "points": 4},
    "approximator": {"kind": "mlp", "width": 4, "layers": 1},
    "decoder": {"kind": "trunk", "terms": 3, "width": 4, "layers": 1},
}


def spec_of(equations, conditions, given=LINE, wanted=SPACE_TIME, *, spaces=(), **sections):
    """A spec from an input g to an output u. `spaces` has keys for both."""
    return {
        "input": {"domain": given, "channels": ["g"], **dict(spaces)},
        "output": {"domain": wanted, "channels": ["u"], **dict(spaces)},
        "physics": {"equations": equations, "conditions": conditions},
        "data": UNREAD_FILES,
        **TINY_FNO,
        **sections,
    }


def grid_on(domain, shape, *, stretched=False):
    grid = Grid.of(domain, shape)
    if not stretched:
        return grid
    lines = [grid.fractions_along(index) for index in range(domain.dimension)]
    return Grid(domain, grid.shape, tuple(tuple(s - 0.08 * sin(2 * pi * s)) for s in lines))


def sampled(formula, mesh):
    """A formula of the coordinates, which gives one channel or a list of them."""
    values = np.reshape(formula(*mesh.coordinates), (-1, *mesh.shape))
    return Sampled(jnp.asarray(values, float), mesh)


@dataclass
class Solved:
    sections: dict
    input: object
    output: object
    stretched: bool = False
    points: int = 25

    @property
    def spec(self):
        return banach.load_spec(self.sections)

    def pair(self):
        problem = self.spec.problem
        return tuple(
            sampled(formula, grid_on(space.domain, self.points, stretched=self.stretched))
            for formula, space in ((self.input, problem.input), (self.output, problem.output))
        )


HEAT = ["u_t = 0.1*u_xx"]
ROBIN = {"t_min": "u = g", "x_min": "u_x = 0", "x_max": "u_x + tan(1)*u = 0"}
CLAMPED = {"t_min": "u = g", "boundary": "u = 0"}
MICRONS = {"x": [0, 1e-6]}

SOLVED = {
    "heat, Neumann and Robin walls": Solved(
        spec_of(HEAT, ROBIN), cos, lambda t, x: exp(-0.1 * t) * cos(x)
    ),
    "heat on a stretched grid": Solved(
        spec_of(HEAT, ROBIN), cos, lambda t, x: exp(-0.1 * t) * cos(x), stretched=True
    ),
    "heat at cell centres": Solved(
        spec_of(HEAT, CLAMPED, spaces={"grid": "cells"}),
        lambda x: sin(pi * x),
        lambda t, x: exp(-0.1 * pi**2 * t) * sin(pi * x),
    ),
    "heat in microns and kelvins": Solved(
        spec_of(
            ["u_t = 1e-10*u_xx"],
            {"t_min": "u = g", "boundary": "u = 300"},
            MICRONS,
            {"t": [0, 1e-3], **MICRONS},
        ),
        lambda x: 300 + 20 * sin(pi * x / 1e-6),
        lambda t, x: 300 + 20 * exp(-100 * pi**2 * t) * sin(pi * x / 1e-6),
    ),
    "heat on a plate, whose input has its axes in another order": Solved(
        spec_of(
            ["u_t = 0.1*laplacian(u)"],
            {"t_min": "u = g", "y_min": "u_n = 0", "boundary": "u = 0"},
            {"y": [0, 1], "x": [0, 1]},
            {"t": [0, 1], **SQUARE},
        ),
        lambda y, x: sin(pi * x) * cos(pi * y / 2),
        lambda t, x, y: exp(-0.125 * pi**2 * t) * sin(pi * x) * cos(pi * y / 2),
        points=15,
    ),
    "heat on a circle whose last point repeats the first": Solved(
        spec_of(HEAT, {"t_min": "u = g"}, spaces={"periodic": ["x"], "grid": "nodes"}),
        lambda x: sin(2 * pi * x),
        lambda t, x: exp(-0.4 * pi**2 * t) * sin(2 * pi * x),
    ),
    "a beam": Solved(
        spec_of(["u_xxxx = g"], {"boundary": ["u = 0", "u_xx = 0"]}, LINE, LINE),
        lambda x: pi**4 * sin(pi * x),
        lambda x: sin(pi * x),
    ),
    "a wave": Solved(
        spec_of(["u_tt = u_xx"], CLAMPED | {"t_min": ["u = g", "u_t = 0"]}),
        lambda x: sin(pi * x),
        lambda t, x: cos(pi * t) * sin(pi * x),
    ),
    "advection": Solved(
        spec_of(["u_t + 2*u_x = 0"], {"t_min": "u = g", "x_min": "u = -sin(4*t)"}),
        lambda x: sin(2 * x),
        lambda t, x: sin(2 * x - 4 * t),
    ),
    "advection and diffusion on a circle": Solved(
        spec_of(["u_t + u_x = 0.01*u_xx"], {"t_min": "u = g"}, spaces={"periodic": ["x"]}),
        lambda x: sin(2 * pi * x),
        lambda t, x: exp(-0.04 * pi**2 * t) * sin(2 * pi * (x - t)),
    ),
    "Fisher's front": Solved(
        spec_of(
            ["u_t = u_xx + 6*u*(1 - u)"],
            {"t_min": "u = g", "boundary": "u = 1/(1 + exp(x - 5*t))**2"},
        ),
        lambda x: 1 / (1 + exp(x)) ** 2,
        lambda t, x: 1 / (1 + exp(x - 5 * t)) ** 2,
    ),
    "Helmholtz with a Neumann wall": Solved(
        spec_of(
            ["laplacian(u) + 30*u = g"], {"y_min": "u_n = 0", "boundary": "u = 0"}, SQUARE, SQUARE
        ),
        lambda x, y: (30 - 1.25 * pi**2) * sin(pi * x) * cos(pi * y / 2),
        lambda x, y: sin(pi * x) * cos(pi * y / 2),
    ),
    "a coefficient that jumps": Solved(
        spec_of(["(g*u_x)_x = 0"], {"x_min": "u = 0", "x_max": "u = 1"}, LINE, LINE),
        lambda x: np.where(x < 0.5, 1.0, 9.0),
        lambda x: np.minimum(1.8 * x, 0.8 + 0.2 * x),
        points=24,
    ),
    "sound, with a pressure in pascals": Solved(
        spec_of(
            ["v_t + 1e-5*p_x = 0", "p_t + 1e5*v_x = 0"],
            {"t_min": ["p = 1e5*g", "v = 0"], "boundary": "v = 0"},
            output={"domain": SPACE_TIME, "channels": ["p", "v"]},
        ),
        lambda x: cos(pi * x),
        lambda t, x: [1e5 * cos(pi * t) * cos(pi * x), sin(pi * t) * sin(pi * x)],
    ),
}
