"""Cuts the markup of a page's main content out for storage, and turns it into safe HTML, Markdown and sections."""
