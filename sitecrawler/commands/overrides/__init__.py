"""Holds replacements for Scrapy's own commands. The COMMANDS_MODULE setting names this package."""
