"""A source whose settings each switch on one deliberate fault."""

import numpy as np

import banach


class Heat(banach.GeneratedSource):
    """u_t + drift u_x = u_xx on a circle of length 2π, until time 0.1."""

    kind = "heat"

    drift: float = 0.0
    solver_time: float = 0.1
    waves_follow_the_grid: bool = False
    scaled_on_the_grid: bool = False

    def generate(self, rng, input_grid, output_grid):
        # Only the first three waves are used, so that the fault leaves the function as it is.
        count = input_grid.size if self.waves_follow_the_grid else 3
        amplitudes = rng.standard_normal((count, 2))[:3] @ [1, 1j]
        wavenumbers = np.arange(1, 4)

        def at(time, grid):
            waves = np.exp(1j * np.outer(wavenumbers, grid.coordinates[0]))
            return ((amplitudes * self.propagator(wavenumbers, time)) @ waves).real[None]

        initial, final = at(0, input_grid), at(0.1, output_grid)
        scale = abs(initial).max() if self.scaled_on_the_grid else 1
        return initial / scale, final / scale

    def solve(self, problem, inputs):
        spectrum = np.fft.rfft(inputs.values)
        spectrum *= self.propagator(np.arange(spectrum.shape[-1]), self.solver_time)
        return inputs.with_values(np.fft.irfft(spectrum, inputs.mesh.size))

    def propagator(self, wavenumbers, time):
        return np.exp(-time * (wavenumbers**2 + 1j * self.drift * wavenumbers))
