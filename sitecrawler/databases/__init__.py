"""The database servers, as their drivers reach them. Without SQLAlchemy, so that a search may ask them too."""
