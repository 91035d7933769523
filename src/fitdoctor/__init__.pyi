from .core.errors import InputError as InputError
from .core.estimate import Estimate as Estimate
from .judge.forecast import extrapolate as extrapolate
from . import optim as optim
from .core.training import DivergedError as DivergedError
from .engine.gradient_check import check_gradient as check_gradient
from .models.network import NeuralClassifier as NeuralClassifier
from .models.network import NeuralRegressor as NeuralRegressor
