"""Implements site crawls without Scrapy: the frontier and its queues, the scope, and the guard of stored pages."""
