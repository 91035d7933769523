"""Internal. What all summaries, pages and plots share."""
