"""The table that takes every built-in stage and generated source through the laws that it claims.

Each row is a small spec, with spaces and settings on which its components make their claims.
"""

import os
import random
from dataclasses import dataclass
from datetime import date

import banach
from banach.components.stages import STAGES
from banach.model.building import outline, sampling_of
from banach.testing import SPACES, CheckOptions, synthetic_pairs
from banach.tools.check.compatible import UNREAD_FILES
from banach.tools.check.preparation import subjects_of
from banach.tools.check.synthetic_data import synthetic_inputs

#: Set this to `all` to run every row, or to a number to run the rows of that seed.
SWITCH = "BANACH_LAW_TABLE"


@dataclass(frozen=True)
class Row:
    """A spec's sections, and the names of the subjects whose laws are tested."""

    sections: dict
    subjects: tuple[str, ...]

    def verdicts(self):
        def choose(tests):
            return [test for test in tests if test.subject.name in self.subjects]

        spec = banach.load_spec(self.sections)
        return banach.check(spec, CheckOptions(examples=3, choose=choose))

    def claims(self):
        """The role, kind and law of each test of a stage or source. Nothing is compiled."""
        spec = banach.load_spec(self.sections)
        operator = outline(spec, sampling_of(synthetic_pairs(spec)))
        found = set()
        for subject in subjects_of(spec, operator, synthetic_inputs(spec)):
            if subject.name in self.subjects and not subject.is_operator:
                for kind, law in spec.registry.kinds("law").items():
                    if law().is_claimed(subject):
                        found.add((subject.name, subject.component.kind, kind))
        return found


def stage(kind, **settings):
    return {"kind": kind, **settings}


def operator(problem, encoder, approximator, decoder, *, tested=STAGES, **sections):
    """A row for an operator, and for those of its stages that no other row tests."""
    stages = {"encoder": encoder, "approximator": approximator, "decoder": decoder}
    return Row(problem | stages | sections, (*tested, "operator"))


def network(problem, approximator):
    """A row for an approximator of fields."""
    return operator(problem, LIFT, approximator, PROJECT, tested=["approximator"])


def source(bundled, **settings):
    """A row for the source of a bundled spec."""
    sections = banach.load_spec(bundled).model_dump(
        mode="json", include={"input", "output", "data"}
    )
    sections["data"] |= settings
    stages = {"encoder": stage("pca", components=1), "approximator": "linear"}
    return Row(sections | stages | {"decoder": stage("pca", components=1)}, ("source",))


def evolution(kind, domain, channels=1):
    """A row for a source of runs on a periodic box."""
    space = {"domain": domain, "periodic": True, "channels": channels}
    stages = {"encoder": stage("pca", components=1), "approximator": "linear"}
    sections = {"input": space, "data": {"kind": kind}, "decoder": stage("pca", components=1)}
    return Row(sections | stages, ("source",))


CIRCLE, INTERVAL, RECTANGLE = ({"input": space, "data": UNREAD_FILES} for space in SPACES)
LEFT_INTERVAL = INTERVAL | {"input": SPACES[1] | {"grid": "left", "channels": 2}}
CLOUD = INTERVAL | {
    "data": UNREAD_FILES | {"input": {"file": "a.npy", "points": {"file": "x.npy"}}}
}
MESHES = RECTANGLE | {"data": UNREAD_FILES | {"shape": {"file": "x.npy"}}}
SCALARS = {"input": {"domain": {}, "channels": 3}, "data": UNREAD_FILES}
PENDULUM = {"input": SPACES[0], "data": {"kind": "hamilton-jacobi", "hamiltonian": "pendulum"}}
AT_POINTS = {
    "input": {"domain": {}, "channels": ["x", "y"]},
    "output": {"channels": 1},
    "data": {
        "kind": "hamilton-jacobi-points",
        "hamiltonian": "(p_x**2 + p_y**2)/2",
        "initial": "x**2 + y",
        "box": [-2, 2],
    },
}

LIFT = stage("lift", width=4, coordinates=False)
PROJECT = stage("project", hidden=3)
PCA = stage("pca", components=4)
NODAL = stage("nodal-pca", components=4)
MLP = stage("mlp", width=4, layers=1)
TOKENS = stage("token-attention", layers=1, tokens=3, heads=2, harmonics=1)
PARTICLES = stage("characteristics", points=32)

TABLE = {
    "fno": operator(RECTANGLE, LIFT, stage("fno", modes=2, layers=2), PROJECT),
    "ffno": network(RECTANGLE, stage("ffno", modes=2, layers=1)),
    "born": network(RECTANGLE, stage("born", modes=3, layers=1, potentials=1)),
    "iae": network(INTERVAL, stage("iae", nodes=3, blocks=1, modes=2)),
    "unet": network(INTERVAL, stage("unet", levels=1)),
    "resnet": network(CIRCLE, stage("resnet", blocks=1)),
    "gated-filters": operator(
        RECTANGLE,
        LIFT,
        stage("gated-filters", layers=2, scales=3),
        "affine",
        tested=["approximator", "decoder"],
    ),
    "affine-on-a-cloud": operator(CLOUD, LIFT, TOKENS, "affine", tested=["decoder"]),
    "transformer": network(CIRCLE, stage("transformer", attention="fourier", layers=1, modes=2)),
    "slice-attention": network(CIRCLE, stage("slice-attention", layers=1, slices=3)),
    "slice-attention-on-a-cloud": network(CLOUD, stage("slice-attention", layers=1, slices=3)),
    "token-attention": network(INTERVAL, TOKENS),
    "token-attention-on-a-cloud": operator(
        CLOUD, LIFT, TOKENS, PROJECT, tested=["approximator", "decoder"]
    ),
    "anchored-tokens": operator(
        CLOUD,
        "standardise",
        stage("anchored-tokens", tokens=3, layers=1, reading_layers=1, harmonics=1),
        stage("project", width=4, hidden=3),
        tested=["encoder", "approximator"],
    ),
    "standardise": operator(
        CIRCLE, "standardise", stage("fno", modes=2, layers=1), PROJECT, tested=["encoder"]
    ),
    "transformer-and-mls-on-a-cloud": operator(
        CLOUD, stage("lift", width=3), stage("transformer", layers=1), "mls"
    ),
    "pca": operator(RECTANGLE, PCA, "linear", PCA),
    "pca-on-a-cloud": operator(CLOUD, PCA, "linear", PCA, tested=["encoder"]),
    "nodal-pca": operator(MESHES, NODAL, "linear", NODAL, tested=["encoder", "decoder"]),
    "pca-of-scalars": operator(SCALARS, PCA, MLP, PCA, tested=["encoder", "decoder"]),
    "fourier": operator(CIRCLE, stage("fourier", terms=5), "kernel", stage("fourier", terms=4)),
    "legendre": operator(
        LEFT_INTERVAL,
        stage("legendre", terms=3),
        stage("multi-index", indices=2, width=3, layers=1),
        stage("legendre", terms=3),
        training={"loss": "h1"},
    ),
    "interpolation": operator(
        RECTANGLE,
        stage("interpolation", terms=3),
        stage("bounded-relu", depth_units=1),
        stage("interpolation", terms=2),
    ),
    "deeponet": operator(
        INTERVAL, stage("sensors", points=5), MLP, stage("trunk", terms=3, width=4, layers=1)
    ),
    "sensors-on-a-cloud": operator(
        CLOUD, stage("sensors", points=5), "linear", PCA, tested=["encoder"]
    ),
    "nomad-with-a-narrow-relu-network": operator(
        CIRCLE, PCA, MLP, stage("nomad", latent=2, width=1, activation="relu"), tested=["decoder"]
    ),
    "integral": operator(
        CLOUD,
        stage("integral", width=3, nodes=3),
        MLP,
        stage("integral", width=3, nodes=3),
        tested=["encoder", "decoder"],
    ),
    "exact-flow": operator(
        PENDULUM,
        PARTICLES | {"denoise": False},
        stage("exact-flow", solver="symplectic"),
        stage("viscosity", nodes=4),
    ),
    "learned-flow": operator(
        PENDULUM,
        PARTICLES,
        stage("learned-flow", width=4, layers=1, solver="symplectic"),
        stage("mls", degree=2),
        training={"objective": stage("flow", samples=16)},
    ),
    "pruned-mls": operator(
        PENDULUM,
        PARTICLES | {"points": 128},
        "exact-flow",
        stage("pruned-mls", degree=2),
        tested=STAGES[1:],
    ),
    "least-action": operator(AT_POINTS, "hj-state", stage("least-action", steps=16), "hj-value"),
    "burgers": source("burgers"),
    "darcy": source("darcy", solver_resolution=101),
    "helmholtz": source("scattering"),
    "inverse-helmholtz": source("inverse-scattering"),
    "ecg": source("ecg"),
    "hard-functional": source("hard-functional"),
    "lipschitz-functional": source("theory"),
    "hamilton-jacobi": source("pendulum"),
    "burgers-in-time": evolution("burgers-in-time", {"x": [0, 1]}),
    "kdv": evolution("kdv", {"x": [0, 32]}),
    "kuramoto-sivashinsky": evolution("kuramoto-sivashinsky", {"x": [0, 32]}),
    "gray-scott": evolution("gray-scott", {"x": [0, 1], "y": [0, 1]}, channels=2),
    "kolmogorov": source("kolmogorov"),
    "navier-stokes": source("navier-stokes"),
}


def todays_seed():
    """The switch's value or else the day's number, so that the rows take turns."""
    return os.environ.get(SWITCH) or str(date.today().toordinal())


def rows_in_turn(seed, step):
    """The names of all rows, in an order that starts `step` rows later for each next seed."""
    order = random.Random(0).sample(sorted(TABLE), len(TABLE))
    start = seed * step % len(order)
    return order[start:] + order[:start]
