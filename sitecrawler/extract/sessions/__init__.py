"""Recognizes session ids in URLs, so that one page is not crawled under many URLs."""
