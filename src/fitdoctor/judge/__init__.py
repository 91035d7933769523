"""Pure functions from measurements to verdicts, findings and forecasts. Fits nothing."""
