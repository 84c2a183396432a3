"""Settings, presets and the names of stored files. Imports no torch."""
