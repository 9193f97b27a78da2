from .estimates import rough_solutions as rough_solutions
from .fields import Fields as Fields
from .on_grids import GridDiscretisation as GridDiscretisation
from .residual import Residual as Residual
