"""Internal. The hyperparameter search that diagnosis and tuning share."""
