"""Infers a list config from the URL of the list's first page.

`guess` analyses one response in the sandbox, with no I/O. It finds the repeated `groups` of links, orders them by
`ranking`, checks the best with `rejection`, and writes `row_fields` and `pagination` strategies for it. `inference`
then tests those guesses against the site with `trial`, and keeps the first that works.
"""
