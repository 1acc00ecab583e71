"""Holds the downloader and spider middlewares. `addon.py` gives their order."""
