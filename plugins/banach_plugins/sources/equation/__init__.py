"""Solutions of the equations that a spec declares, for random inputs."""
