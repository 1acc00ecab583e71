"""The made-up nature reserve that `sitecrawler demo` serves, and that the examples in configs/ collect."""
