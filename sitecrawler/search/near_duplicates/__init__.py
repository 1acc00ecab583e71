"""Tells which pages are copies of others, with no I/O."""
