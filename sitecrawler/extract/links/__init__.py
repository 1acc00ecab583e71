"""Finds the URLs that a page or a sitemap refers to: links, images with their captions, and embedded files."""
