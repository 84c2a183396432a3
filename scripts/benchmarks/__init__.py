"""The measurements behind docs/benchmarks.md. Run them with nothing else running."""
