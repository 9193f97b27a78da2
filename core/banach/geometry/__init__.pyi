from .bins import Bins as Bins, bin_of as bin_of, block as block, flat_index as flat_index
from .boundaries import Boundary as Boundary, boundary_of as boundary_of, outlined as outlined
from .cells import CellMesh as CellMesh, Location as Location
from .chunks import (
    chunk_size as chunk_size,
    fold_ragged as fold_ragged,
    map_in_chunks as map_in_chunks,
)
from .derivatives import (
    slopes_along as slopes_along,
    squared_gradient_norm as squared_gradient_norm,
)
from .features import shape_features as shape_features
from .grids import (
    Floats as Floats,
    Grid as Grid,
    axis_fractions as axis_fractions,
    axis_weights as axis_weights,
)
from .interpolation import resample as resample
from .neighbours import Neighbours as Neighbours, nearest as nearest, shortest as shortest
from .point_sets import PointSet as PointSet
from .quadrature import density_weights as density_weights
from .reference_cells import reference_cell as reference_cell
from .repeating import repeated as repeated
from .sampled import Mesh as Mesh, Sampled as Sampled, Sampling as Sampling, Value as Value
from .stencils import (
    difference_matrix as difference_matrix,
    distinct_fractions as distinct_fractions,
    lagrange_matrix as lagrange_matrix,
    spectral_matrix as spectral_matrix,
    times_along as times_along,
    with_repeated_column as with_repeated_column,
)
