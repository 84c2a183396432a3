"""Leaning on the nearest training records, and knowing when they don't hold."""
