"""Stores a list's rows: recognizes the known ones, tells news from backlog, and queues each for its detail page."""
