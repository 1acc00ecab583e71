"""What a list config means for a response: its rows, the next request, the article. Nothing here does I/O."""
