"""Extracts text from PDF, OFD, Office, text and zip files. The parsing libraries are imported only in the sandbox."""
