"""Extracts text from PDF, Office and plain-text files. The parsing libraries are imported only in the sandbox."""
