"""A reader for each agent's logs."""
