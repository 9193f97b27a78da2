from .domains import Axis as Axis, Domain as Domain
from .layouts import check_order as check_order, check_resolution as check_resolution
from .stepping import KNOWN_ROLES as KNOWN_ROLES, Stepping as Stepping
from .types import Form as Form, Layout as Layout, Type as Type
