"""Parses list pages, feeds, forms and articles. All of it runs in the sandbox, and none of it fetches or stores."""
