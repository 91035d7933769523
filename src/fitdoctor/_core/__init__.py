"""Internal. Types, estimates, metrics, margins and remedies that every other package shares."""
