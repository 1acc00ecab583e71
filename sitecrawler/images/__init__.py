"""Validates, fingerprints and compares pictures. Whatever decodes one runs in the sandbox."""
