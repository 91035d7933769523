from .core.errors import InputError as InputError
from .core.estimate import Estimate as Estimate
from .judge.forecast import extrapolate as extrapolate
