"""What must be known of the data and of H before a search: their scales, and the convexity."""

from typing import NamedTuple

import numpy as np

from banach import BanachError, RefusalError
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.analysis.sharp_places import energies, sharp_places
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.hamilton_jacobi.min_plus.paths import ConvexForm, Integrated
from banach_plugins.particles.states import positions_in

_CHORDS = 8192
#: Convexity is tested out to these multiples of the momenta that the data have.
_REACHES = (2.0, 8.0, 64.0, 4096.0)
_ROUNDING = 1000 * np.finfo(float).eps
#: Features are sought from this share of the box downwards. It is the period of nothing.
_WIDEST = 0.0913
#: Over one step, the starts of neighbouring paths may be this many times farther apart.
_MOST_SPREADING = 3.0
_MOST_STEPS = 512


class Features(NamedTuple):
    """The scales of a function on a box."""

    #: Its greatest value less its least.
    spread: float
    #: Its largest slope along each axis.
    slopes: Floats
    #: Samples that are this share of the box apart miss none of its wells.
    width: float


class Probes(NamedTuple):
    """Points at which to examine H. Positions and momenta have the shape (dimension, probe)."""

    q: Floats
    p: Floats
    t: Floats


def lengths_of(domain: Domain) -> Floats:
    return np.array([axis.length for axis in domain.axes])


def features_of(data: InitialData, negligible: float, sign: float = 0) -> Features:
    """The scales of some data, in which a well that is `negligible` in depth does not count.

    With the `sign` of a `ConvexForm`, places outside the box count too, if they are low enough
    that a best path might start there.
    """
    places = data.places()
    values = data.at(places)
    if not np.isfinite(values).all():
        raise RefusalError("the data are not finite all over the box", hint="check their values")
    outside = data.places_outside()
    if sign and outside.size:
        there = data.at(outside)
        is_low = np.isfinite(there) & (sign * there < np.max(sign * values))
        places, values = np.hstack([places, outside[:, is_low]]), np.append(values, there[is_low])
    lengths = lengths_of(data.domain)
    along_axes = np.diag(lengths)[:, :, None]
    nudged = data.at(places[:, None] + 1e-7 * along_axes)
    slopes = np.nanmax(np.abs(nudged - values), axis=1) / (1e-7 * lengths)

    def depth(step: float) -> float:
        """The eighth difference, scaled so that for a narrow well it is the well's depth."""
        offsets = step * np.arange(-4, 5)[:, None, None] * along_axes[:, None]
        stencils = data.at(places[:, None, None] + offsets)
        return float(np.nanmax(np.abs(np.diff(stencils, 8, axis=0)))) / 70

    # When the step halves, that falls by 256 on smooth data, by 2 at a kink, and not over a well.
    width, step, coarse = _WIDEST, _WIDEST, depth(_WIDEST)
    while step > data.finest and step * np.sum(slopes * lengths) > negligible:
        step /= 2
        fine = depth(step)
        if negligible < coarse < 1.6 * fine:
            width = step
        coarse = fine
    return Features(float(np.ptp(values)), slopes, width)


def probes_of(equation: Equation, reach: Floats, count: int | None = None) -> Probes:
    """Probes with momenta up to `reach`, at each sharp place of H or at `count` of them."""
    rng = np.random.default_rng(0)
    places = sharp_places(equation)
    if count is not None:
        places = rng.choice(places, count, axis=1)
    p = reach[:, None] * rng.uniform(-1, 1, places.shape)
    t = rng.uniform(0, equation.time, places.shape[1:])
    return Probes(positions_in(equation.domain, places), p, t)


def convex_form(equation: Equation, reach: Floats) -> tuple[ConvexForm, Floats]:
    """The equation with a convex H, and how large each momentum may be for that to hold.

    Raises:
        RefusalError: If H is neither convex nor concave for momenta somewhat beyond `reach`.
    """
    signs, limit = {1.0, -1.0}, None
    for multiple in _REACHES:
        still = signs & _signs_of_curvature(equation, multiple * reach)
        if not still:
            break
        signs, limit = still, 0.75 * multiple * reach
    if limit is None:
        raise RefusalError(
            "the Hamiltonian is neither convex nor concave in p at these momenta, so the best of "
            "the characteristics is not the viscosity solution",
            hint="set decoder.method to 'auto' or 'grid'",
        )
    return ConvexForm(equation, max(signs)), limit


def _signs_of_curvature(equation: Equation, reach: Floats) -> set[float]:
    """The signs s for which s × H lies below its chords, long and short."""
    rng = np.random.default_rng(1)
    q, middle, t = probes_of(equation, reach, _CHORDS)
    middle[:, ::2] *= 10 ** rng.uniform(-4, 0, middle[:, ::2].shape)
    # Some chords keep to one axis or plane, where a weak term is not outweighed.
    direction = rng.uniform(-1, 1, q.shape) * (rng.random(q.shape) < 0.7)
    half = 10 ** rng.uniform(-4, 0, _CHORDS) * direction * (reach[:, None] - np.abs(middle))
    values = np.array([energies(equation, q, middle + side * half, t) for side in (-1, 0, 1)])
    if not np.isfinite(values).all():
        return set()
    size = np.abs(values).max(axis=0)
    bend = np.diff(values, 2, axis=0)[0] / (size + np.median(size) + 1e-300)
    return {sign for sign in (1.0, -1.0) if np.all(sign * bend >= -_ROUNDING)}


def stable_steps(form: ConvexForm, reach: Floats, softness: tuple[float, ...]) -> int:
    """The fewest steps of time over each of which neighbouring paths stay near each other."""
    equation = form.equation
    if not form.depends_on_position:
        return 1
    lengths = lengths_of(equation.domain)
    q, p, t = probes_of(equation, reach)
    # The slowest paths stay longest where H is sharpest.
    p[:, ::2] /= 10
    nudges = np.diag(lengths / 512)[:, :, None]
    ends = np.concatenate([q[:, None], q[:, None] + nudges], axis=1)
    steps = 1
    while steps <= _MOST_STEPS:
        duration = equation.time / steps
        flow = Integrated(form, duration, 6, softness)
        starts = flow.paths(ends, p[:, None], np.maximum(t, duration)).start
        jacobians = 512 * (starts[:, 1:] - starts[:, :1]) / lengths[:, None, None]
        if np.sqrt(np.sum(jacobians**2, axis=0)).max() <= _MOST_SPREADING:
            return steps
        steps += max(1, steps // 2)
    raise RefusalError(
        f"neighbouring characteristics part too fast to follow in {_MOST_STEPS} steps",
        hint="choose an earlier time; H must have no very narrow well or ripple",
    )


def has_corners(form: ConvexForm, reach: Floats) -> bool:
    """Whether H has a corner in p, or a bend too sharp to tell from one."""
    q, p, t = probes_of(form.equation, reach)
    p[:, ::2] *= np.logspace(-3, 0, p[:, ::2].shape[1])
    sharp, soft = (form.rates([*q, *p], t, softness) for softness in ((), reach / 64))
    speeds = zip(sharp[: len(q)], soft[: len(q)], strict=True)
    return any(np.abs(a - b).max() > 1e-3 * np.abs(a).max() for a, b in speeds)


def has_switches(form: ConvexForm, reach: Floats, duration: float) -> bool:
    """Whether paths cross corners of H on their way, which no fixed steps follow accurately."""
    q, p, t = probes_of(form.equation, reach, 512)
    coarse, fine = (
        Integrated(form, duration, substeps).paths(q, p, np.maximum(t, duration)).start
        for substeps in (16, 23)
    )
    gaps = np.abs(fine - coarse).max(axis=1) / lengths_of(form.equation.domain)
    return not gaps.max() <= 1e-4


def has_equal_costs(form: ConvexForm, reach: Floats) -> bool:
    """Whether all paths have the same action, as they do for a front that moves at given speeds."""
    q, p, t = probes_of(form.equation, reach)
    here = form.rates([*q, *p], t)[-1]
    elsewhere = form.rates([*q[:, ::-1], *p[:, ::-1]], t)[-1]
    size = np.abs(energies(form.equation, q, p, t)).max()
    return bool(np.abs(here - elsewhere).max() <= _ROUNDING * size)


def largest_forces(form: ConvexForm, reach: Floats) -> Floats:
    """The largest rate of change of each momentum, for momenta up to `reach`."""
    q, p, t = probes_of(form.equation, reach)
    return np.array([np.abs(rate).max() for rate in form.rates([*q, *p], t)[len(q) : -1]])


def spread_on_walls(equation: Equation, data: InitialData) -> float:
    """How far the walls' values may be from the data."""
    q = data.places()
    t = np.random.default_rng(0).uniform(0, equation.time, q.shape[1])
    gaps = [np.abs(equation.wall_value(wall, q, np, t) - data.at(q)) for wall in equation.walls]
    if not np.isfinite(gaps).all():
        raise BanachError("a given boundary value is not finite", key=("data", "boundary"))
    return float(np.max(gaps, initial=0))


def reach_from_walls(form: ConvexForm, reach: Floats, climb: float) -> Floats:
    """`reach`, widened to hold the momenta with which paths leave the walls.

    Along a wall, a momentum is the slope of the wall's value. Across it, H must balance that
    value's rate of change, and a further `climb` where the value differs from the data.
    """
    equation = form.equation
    q, p, t = probes_of(equation, 0 * reach, 256)
    nudges = 1e-7 * lengths_of(equation.domain)
    multiples = 1.5 ** np.arange(24)
    widened = reach.copy()
    for wall in equation.walls:
        q[wall.axis] = wall.position
        given = equation.wall_value(wall, q, np, t)
        for axis, nudge in enumerate(np.diag(nudges)):
            change = equation.wall_value(wall, q + nudge[:, None], np, t) - given
            widened[axis] = max(widened[axis], np.abs(change).max() / nudges[axis])
        change = equation.wall_value(wall, q, np, t + 1e-7 * equation.time) - given
        at_rest = np.abs(energies(equation, q, p, t))
        needed = np.abs(change) / (1e-7 * equation.time) + at_rest + climb
        for multiple in multiples:
            inward = p.copy()
            inward[wall.axis] = -wall.outward * form.sign * multiple * reach[wall.axis]
            if np.all(form.sign * energies(equation, q, inward, t) >= needed):
                widened[wall.axis] = max(widened[wall.axis], multiple * reach[wall.axis])
                break
    return widened


def spread_of_energy(equation: Equation) -> float:
    """How much H varies over the box for data at rest, and so how fast they cease to be level."""
    q, p, t = probes_of(equation, np.zeros(equation.domain.dimension))
    return float(np.ptp(np.nan_to_num(energies(equation, q, p, t))))
