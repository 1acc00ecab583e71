"""Carries a collector's requests and pages through Scrapy. Outside spiders/, which Scrapy imports whole."""
