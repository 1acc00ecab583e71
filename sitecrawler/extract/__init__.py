"""Extracts URLs, links, text, dates and images from pages and documents, with no network or database access."""
