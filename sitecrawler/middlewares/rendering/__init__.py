"""Runs a page's scripts in a Chromium that has no network access, while Scrapy downloads all that they request."""
