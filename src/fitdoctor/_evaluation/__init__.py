"""Internal. Cross-validation: from learners and a split to errors with their intervals."""
