"""Keeps each picture once: in a data folder, or as groups of the files in any folder."""
