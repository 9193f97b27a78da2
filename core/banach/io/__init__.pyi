from .arrays import as_functions as as_functions, read_functions as read_functions
from .entries import Entry as Entry, read_array as read_array
from .screening import roughness as roughness
