"""Implements the search index on Elasticsearch or OpenSearch."""
