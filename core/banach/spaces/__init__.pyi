from .domains import Axis as Axis, Domain as Domain
from .layouts import check_order as check_order
from .types import Form as Form, Layout as Layout, Type as Type
