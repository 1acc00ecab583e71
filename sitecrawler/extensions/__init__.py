"""Holds the Scrapy extensions, and the services that several middlewares or spiders share."""
