"""Removes a site or a list from the store, the queues, the files and the index."""
