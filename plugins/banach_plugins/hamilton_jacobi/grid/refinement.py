"""Solves on finer and finer grids, until two of them agree well enough."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import final

import numpy as np

from banach import Grid, PointSet, RefusalError
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.analysis.sharp_places import sharp_places
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.inflow import open_ends
from banach_plugins.hamilton_jacobi.grid.marching import Run, march
from banach_plugins.hamilton_jacobi.grid.reading import linear_at, values_on
from banach_plugins.hamilton_jacobi.grid.snapshots import ACCEPTED, AIM, Snapshot
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.particles.states import positions_in

#: The fewest cells on each axis of the first fine grid, by dimension.
_LEAST_CELLS = {1: 256, 2: 64, 3: 32}
#: At first order, the fine grid's error equals the difference of the two. A kink that is carried
#: along converges more slowly.
_SAFETY = 1.5
_MAX_NUMBERS = 2**26
#: A box is widened by at most this share of its length at each end.
_MAX_MARGIN = 0.5
#: Margins may always bring the work up to this.
_LEAST_WORK = 1e7

#: How far the grid reaches beyond each open end, in cells of the coarsest grid.
_Margins = dict[tuple[int, int], int]


@final
@dataclass(frozen=True)
class Refinement:
    """One request to the `weno` solver. `GridSolver.solve` and `Weno` describe the attributes."""

    equation: Equation
    initial: InitialData
    times: Sequence[float]
    tolerance: float | None
    work: float
    max_work: float

    def solve(self, shape: tuple[int, ...]) -> list[Snapshot]:
        """The solution at each time, on a grid of at least `shape`."""
        axes = self.equation.domain.axes
        cells = []
        for axis, points in zip(axes, shape, strict=True):
            # Doubling keeps the input's points among the nodes.
            count = max(2, axis.cells(points))
            doublings = max(0, math.ceil(math.log2(_LEAST_CELLS[len(axes)] / count)))
            cells.append(count * 2**doublings)
        coarsest = [math.ceil(count / 2) for count in cells]
        margins, coarse = self._first_run(coarsest)
        factor = 2
        while True:
            fine = self._run(self._grid(coarsest, margins, factor))
            snapshots = self._compared(coarse, fine, self._grid(coarsest, {}, factor))
            if not self._should_refine(snapshots, fine):
                break
            coarse, factor = fine, 2 * factor
        self._check(snapshots)
        return snapshots

    def _first_run(self, cells: list[int]) -> tuple[_Margins, Run]:
        """The run on the coarsest grid, with margins if they keep out what is not known."""
        window = self._grid(cells, {}, 1)
        bare = self._run(window)
        doubt = bare.doubts[-1].max()
        if doubt <= self._aim(bare.values) / 4:
            return {}, bare
        margins = self._margins(cells, bare)
        if not margins:
            return {}, bare
        grid = self._grid(cells, margins, 1)
        if not np.isfinite(self.initial.at(grid.coordinates)).all():
            return {}, bare
        try:
            widened = self._run(grid)
        except RefusalError:  # H need not make sense beyond the box
            return {}, bare
        if (
            linear_at(grid, widened.doubts[-1], window.coordinates).mean()
            < bare.doubts[-1].mean() / 2
        ):
            return margins, widened
        return {}, bare

    def _margins(self, cells: list[int], bare: Run) -> _Margins:
        """Margins as wide as anything came in, or narrower ones if those would cost too much."""
        wanted = {}
        for (index, outward), entered in zip(open_ends(self.equation), bare.entered, strict=True):
            share = min(1.25 * entered / bare.grid.domain.axes[index].length, _MAX_MARGIN)
            wanted[index, outward] = share * cells[index] + (3 if entered > 0 else 0)
        fine_work = 2 ** (len(cells) + 1) * bare.work
        limit = self.max_work if self.tolerance else max(self.work, _LEAST_WORK)
        for share in (1, 1 / 2, 1 / 4):
            margins = {end: math.ceil(share * width) for end, width in wanted.items()}
            if fine_work * self._grid(cells, margins, 1).size / bare.grid.size <= limit:
                return margins if any(margins.values()) else {}
        return {}

    def _grid(self, cells: list[int], margins: _Margins, factor: int) -> Grid:
        """The coarsest grid of so many `cells` and `margins`, with each cell split in `factor`."""
        axes, shape = [], []
        for index, (axis, count) in enumerate(zip(self.equation.domain.axes, cells, strict=True)):
            before, after = (margins.get((index, outward), 0) for outward in (-1, 1))
            spacing = axis.length / count
            axes.append(
                replace(
                    axis,
                    lower=axis.lower - before * spacing,
                    upper=axis.upper + after * spacing,
                    placement="left" if axis.periodic else "nodes",
                )
            )
            shape.append(factor * (before + count + after) + (0 if axis.periodic else 1))
        return Grid(Domain(tuple(axes)), tuple(shape))

    def _run(self, grid: Grid) -> Run:
        if grid.size * len(self.times) > _MAX_NUMBERS:
            raise RefusalError(
                f"{len(self.times)} times on a grid of {grid} are past the limit of "
                f"{_MAX_NUMBERS:,} values",
                hint="ask for fewer times, or give the input on a coarser grid",
            )
        return march(self.equation, self.initial, grid, self.times, self.max_work)

    def _compared(self, coarse: Run, fine: Run, window: Grid) -> list[Snapshot]:
        """The fine solution within the box, with the error that the coarse one shows."""
        snapshots = []
        missed = self._missed(window, fine.values[-1])
        for rough, values, doubt in zip(coarse.values, fine.values, fine.doubts, strict=True):
            values, doubt = (values_on(fine.grid, each, window) for each in (values, doubt))
            errors = _SAFETY * np.abs(values - values_on(coarse.grid, rough, window))
            # Where the doubt is the greater, a finer grid would not help.
            error = float(errors.max(where=errors >= doubt, initial=missed))
            snapshots.append(Snapshot(window, values, error + self.initial.error, 2 * doubt))
        return snapshots

    def _missed(self, window: Grid, values: Floats) -> float:
        """How far features of the data or of H that fall between all the nodes could move u."""
        domain, equation = self.equation.domain, self.equation
        slopes = [np.ptp(values) / axis.length for axis in domain.axes]

        def gap(function: Callable[[Floats], Floats], places: Floats) -> float:
            points = PointSet.equally_weighted(domain, places)
            with np.errstate(all="ignore"):
                on_nodes = np.nan_to_num(np.zeros(window.shape) + function(window.coordinates))
                return float(
                    np.nan_to_num(
                        np.abs(function(places) - values_on(window, on_nodes, points))
                    ).max()
                )

        energy = partial(equation.energy, p=slopes, library=np, t=equation.time / 2)
        in_energy = gap(energy, positions_in(domain, sharp_places(equation)))
        return max(gap(self.initial.at, self.initial.places()), equation.time * in_energy)

    def _should_refine(self, snapshots: list[Snapshot], last: Run) -> bool:
        error = max(each.error for each in snapshots)
        is_mostly_the_data = error < 2 * self.initial.error
        if error <= self._aim([each.values for each in snapshots]):
            return False
        dimension = len(last.grid.shape)
        if 2**dimension * last.grid.size * len(self.times) > _MAX_NUMBERS:
            return False
        work = 2 ** (dimension + 1) * last.work
        if self.tolerance is not None:
            return self.initial.error < self.tolerance and work <= self.max_work
        return not is_mostly_the_data and work <= min(self.work, self.max_work)

    def _check(self, snapshots: list[Snapshot]) -> None:
        error = max(each.error for each in snapshots)
        accepted = self.tolerance or ACCEPTED / AIM * self._aim([each.values for each in snapshots])
        if error <= accepted:
            return
        limit = "the tolerance" if self.tolerance else f"{ACCEPTED:.0%} of the range of u"
        if self.initial.error > accepted / 2:
            raise RefusalError(
                f"the samples leave the initial data unknown by about {self.initial.error:.2g}, "
                f"so the error would exceed {limit}, {accepted:.2g}",
                hint="sample them more finely, or give an expression; they must be continuous, so "
                "describe a set by its signed distance and not by 0 and 1",
            )
        raise RefusalError(
            f"on a grid of {snapshots[0].grid} the error is about {error:.2g}, which exceeds "
            f"{limit}, {accepted:.2g}",
            hint="set data.tolerance to the error that you accept, or raise decoder.grid.max_work; "
            "no grid helps if u has a jump, as where a boundary value contradicts the solution",
        )

    def _aim(self, values: Sequence[Floats]) -> float:
        if self.tolerance is not None:
            return self.tolerance
        # A solution may become flat, so the initial data count too.
        first = self.initial.at(Grid.of(self.equation.domain, 16).coordinates)
        return AIM * float(
            np.ptp([(each.min(), each.max()) for each in (first, *values)])
        ) + 1e-13 * float(np.abs(first).max())
