"""Implements site crawls without Scrapy: the frontier and its queues, the scope, and the check for error pages."""
