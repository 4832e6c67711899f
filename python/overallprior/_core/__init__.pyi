from . import boundary as boundary
from . import counts as counts
from . import distributions as distributions
from . import draws as draws
from . import kernels as kernels
from . import models as models
from . import posterior as posterior
from . import runtime as runtime
