from .attention import attended as attended
from .convolution import convolved as convolved, only_real_numbers as only_real_numbers
from .layers import normalising_moments as normalising_moments
from .modules import ErrorPart as ErrorPart, Latents as Latents
from .products import (
    rows_times as rows_times,
    times_constant as times_constant,
    weight_times as weight_times,
)
from .sharding import divided as divided
