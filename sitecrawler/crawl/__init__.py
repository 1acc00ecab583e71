"""What is left to fetch, and the bookkeeping that lets no page slip."""
