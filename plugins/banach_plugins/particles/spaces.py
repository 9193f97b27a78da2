"""The type of particles, as stages declare it. This module does not import JAX."""

from dataclasses import replace

from banach import BanachError, Field, Particles
from banach.spaces import Domain


def phase_names(domain: Domain) -> tuple[str, ...]:
    """The names of the positions, then of the momenta."""
    return (*domain.names, *(f"p_{name}" for name in domain.names))


def label_domain(domain: Domain) -> Domain:
    """The box on whose grid particles start, however the input is sampled."""
    return Domain(tuple(replace(axis, placement="left") for axis in domain.axes))


def particles_on(domain: Domain) -> Particles:
    """The type of particles that carry a position, a momentum and the solution's value."""
    return Particles(label_domain(domain), (*phase_names(domain), "u"))


def particles_for(output: Field) -> Particles:
    """The type of particles from which `output` can be decoded."""
    if output.channels != 1 or not all(axis.periodic for axis in output.domain.axes):
        raise BanachError(f"particles decode to one channel on a periodic box, found {output}")
    return particles_on(output.domain)
