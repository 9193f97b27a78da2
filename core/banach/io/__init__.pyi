from .arrays import as_functions as as_functions, read_functions as read_functions
from .entries import entries_in as entries_in, find_entry as find_entry, read_array as read_array
from .lazy import LazyEntries as LazyEntries, Read as Read, lazy_array as lazy_array
from .roles import Entry as Entry, Unreadable as Unreadable
from .screening import roughness as roughness
from .writing import case_chunks as case_chunks, write_result as write_result
