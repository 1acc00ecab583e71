"""The truth about what was crawled, in SQL. Any index can be rebuilt from it."""
