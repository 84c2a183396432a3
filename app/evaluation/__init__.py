"""Scoring a model's replies beside simple baselines."""
