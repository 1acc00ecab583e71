"""Full-text search: queries, the index that answers them, and keeping it level with the store."""
