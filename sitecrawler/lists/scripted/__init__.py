"""Infers the config of a list that scripts build, by watching in a browser which request brings its rows.

`inference.py` is the entry point, and `visits.py` drives the browser. `learning.py`, `detail_learning.py` and
`browser_paging.py` try drafts on the site. The other modules are plain functions on what the browser recorded.
"""
