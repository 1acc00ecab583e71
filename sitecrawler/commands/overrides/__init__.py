"""Replacements for commands of `scrapy` itself."""
