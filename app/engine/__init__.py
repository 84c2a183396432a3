"""Ids in, ids out: continuous batching over a preallocated cache. It knows nothing of text."""
