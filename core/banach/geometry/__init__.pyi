from .bins import Bins as Bins, bin_of as bin_of, block as block, flat_index as flat_index
from .chunks import (
    chunk_size as chunk_size,
    fold_ragged as fold_ragged,
    map_in_chunks as map_in_chunks,
)
from .meshes import (
    Cloud as Cloud,
    FixedMesh as FixedMesh,
    Floats as Floats,
    Mesh as Mesh,
    Points as Points,
    Sampling as Sampling,
    Value as Value,
    axis_fractions as axis_fractions,
    axis_weights as axis_weights,
)
from .neighbours import Neighbours as Neighbours, nearest as nearest, shortest as shortest
