"""What a user asks for: the model of a site config, and its YAML and XML readers."""
