"""scikit-learn estimators: linear models, networks, and presets with their preprocessing."""
