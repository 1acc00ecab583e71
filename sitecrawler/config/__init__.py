"""Reads and validates what the user configures: site and list configs, settings, service URLs and secrets."""
