"""Internal. The user's rows and target, checked and split."""
