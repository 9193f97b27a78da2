from .convolution import convolved as convolved
from .layers import normalising_moments as normalising_moments
from .modules import ErrorPart as ErrorPart, Latents as Latents
from .products import rows_times as rows_times, weight_times as weight_times
