from .api import analyze_errors as analyze_errors
from .api import dev_errors as dev_errors
from .costs import as_pair as as_pair
from .costs import checked_costs as checked_costs
from .page import error_section as error_section
from .result import ErrorAnalysis as ErrorAnalysis
from .thresholds import Goal as Goal
from .thresholds import choose_threshold as choose_threshold
