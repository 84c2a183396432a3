"""Triage: what a message is, decided before anything is generated."""
