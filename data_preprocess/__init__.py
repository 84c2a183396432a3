"""Corpus files to clean, split, pickled dialogues."""
