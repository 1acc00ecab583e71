"""Holds the two spiders: `generic` crawls a site, and `listcfg` collects lists."""
