from .curves import curve_and_forecast as curve_and_forecast
from .curves import evaluate_sizes as evaluate_sizes
from .result import Diagnosis as Diagnosis
from .wording import next_steps as next_steps
