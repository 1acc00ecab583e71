"""Runs a page's scripts in a Chromium that has no network: all that they ask for is fetched by Scrapy."""
