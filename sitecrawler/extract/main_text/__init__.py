"""Finds the main text of a page: lays the page out as lines, chooses the main ones, and trims them."""
