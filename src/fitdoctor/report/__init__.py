"""The terminal summary, the HTML report and their plots. Computes nothing."""
