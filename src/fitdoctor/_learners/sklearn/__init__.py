"""Internal. The learner for scikit-learn-compatible estimators."""
