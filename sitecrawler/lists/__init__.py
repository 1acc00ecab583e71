"""Collects paginated lists, such as notice boards: pagination, the row queue, detail pages and login.

Nothing here imports Scrapy. `spiders/listcfg.py` calls these parts in order, so start reading there.
"""
