"""Tells what a response is: a page, a file, a login page or a soft error, and which name and validators it has."""
