"""Writes a list config from a list's page alone. It does no I/O: `collector/trial.py` tries its guesses out."""
