"""Linking rules: archive rows in, nodes and edges out. Internal."""
