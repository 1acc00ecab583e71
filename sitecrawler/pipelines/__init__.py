"""Holds the item pipelines, which store pages, index them and send them to the webhook."""
