"""What a user asks for: the models of site and list configs, and their YAML and XML readers."""
