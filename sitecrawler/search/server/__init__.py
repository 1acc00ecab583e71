"""The index on Elasticsearch or OpenSearch."""
