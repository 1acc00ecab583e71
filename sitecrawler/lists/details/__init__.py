"""Fetches the article that a row links to, with its files and images, and checks it again for amendments."""
