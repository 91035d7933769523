"""How large a difference must be to count. Each is a share of dev error."""

MIN_GAIN = 0.03  # a remedy that gains less is not worth the change
MATTERS = 0.05  # a model that nothing improves by this much has no fault worth naming
SECOND_FAULT = 0.1  # what a second fault, a mismatch or a blend's unsure gain must reach to be named
