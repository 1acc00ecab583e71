"""Manages whole runs: the job that Scrapy's components share, its report and summary, the status, and purging."""
