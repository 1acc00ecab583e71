"""Finds pages that repeat another page, such as print views and URL variants, so that search shows each only once."""
