"""Holds the Scrapy download handler for HTTP and HTTPS, and its TLS checks."""
