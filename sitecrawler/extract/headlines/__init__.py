"""Finds the headline of a page, from its title and the text that it shows."""
