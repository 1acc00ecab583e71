"""A data view, a saved search and a dashboard for the index, and their installation in Kibana."""
