"""Pickled dialogues to checkpoints."""
