"""Holds every use of the private parts of Scrapy and Twisted."""
