"""Text to ids and back, and the one place that frames a dialogue."""
