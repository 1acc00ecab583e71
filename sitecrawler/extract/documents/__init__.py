"""Takes the text from PDF, Office and plain-text files. The parsers are imported only in the sandbox."""
