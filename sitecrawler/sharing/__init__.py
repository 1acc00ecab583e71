"""What the workers of one crawl agree on through Redis, and what stands in for that when one works alone."""
